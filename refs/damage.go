package refs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
)

// chainKinds are the hidden folders in which each ref is one chain of records. Damage to one chain affects no other.
var chainKinds = map[string]string{"places": "Place", "tasks": "task", "runs": "run", "memory": "memory"}

// chainOf says whose records a ref holds. The kind is empty for any other ref.
func chainOf(ref string) (kind, id string) {
	rest, hidden := strings.CutPrefix(ref, Hidden)
	if folder, id, _ := strings.Cut(rest, "/"); hidden {
		return chainKinds[folder], id
	}
	return "", ""
}

// Damage is the error for a record that is missing or corrupt. Unlike a failure of the system, trying again does not help.
type Damage struct {
	Kind, ID string // of the Place, task, run or push, once that is known
	Cause    error

	Ref string // of its chain; a push has none
	// Branches holds a Place's branch, or several if the ledger cannot tell which of them it is.
	Branches []string
	Heads    []object.ID // that those branches have had while it was open

	record object.ID   // that could not be read
	tips   []object.ID // that Ref has had, newest first
}

// Subject names what is damaged, such as "the Place fix-login (ID)".
func (d *Damage) Subject() string {
	if len(d.Branches) == 1 {
		return fmt.Sprintf("the %s %s (%s)", d.Kind, d.Branches[0], d.ID)
	}
	return "the " + d.Kind + " " + d.ID
}

func (d *Damage) Error() string {
	if d.Kind == "" {
		return d.Cause.Error()
	}
	return fmt.Sprintf("a record of %s is damaged: %v", d.Subject(), d.Cause)
}

// Shown is the error that a user may see. It leaves out the cause, which can name the forge's files.
func (d *Damage) Shown() *fault.Error {
	shown := fault.New(fault.Internal, "the record %s is missing or damaged", d.record.Short())
	if d.Kind != "" {
		shown = fault.New(fault.Internal, "a record of %s is damaged", d.Subject())
	}
	return shown.Hint("ask the forge's admin to run `bailey doctor`, which names the fix")
}

func (d *Damage) Unwrap() []error { return []error{d.Shown(), d.Cause} }

// IsDamage reports whether err wraps a [Damage].
func IsDamage(err error) bool { return errors.As(err, new(*Damage)) }

// asDamage turns a failure to read a record into [Damage], unless the cause is a later format or a failure of the system,
// such as a lack of descriptors. An I/O error counts as damage, since that is how a file system with checksums reports it.
func asDamage(record object.ID, err error) error {
	if errno, ofSystem := errors.AsType[syscall.Errno](err); fault.KindOf(err) != fault.Internal || (ofSystem && errno != syscall.EIO) {
		return err
	}
	return &Damage{record: record, Cause: err}
}

// readable fails for a record that cannot be decoded, whatever its kind and version.
func readable(src object.Source, id object.ID) error {
	return ReadRecord(src, id, math.MaxInt, new(struct{}))
}

// describeChain finds a damaged chain's name and earlier tips in the ledger, since its own records cannot be read.
func describeChain(src object.Source, ledger object.ID, ref string, cause error) *Damage {
	d := &Damage{Ref: ref, Cause: cause}
	d.Kind, d.ID = chainOf(ref)
	heads, purged := map[string][]object.ID{}, false
	for entry, err := range entriesFrom(src, ledger) {
		if err != nil {
			break // it then has only its ID
		}
		at := slices.IndexFunc(entry.Updates, func(u Update) bool { return u.Ref == ref })
		if at < 0 {
			continue
		}
		if !purged { // a purge has erased the tips before it
			d.tips, purged = append(d.tips, entry.Updates[at].New), entry.Kind == KindPurge
		}
		var moved []string
		for _, u := range entry.Updates {
			if branch, ok := strings.CutPrefix(u.Ref, Heads); ok && branch != entry.Trunk && d.Kind == chainKinds["places"] {
				moved, heads[branch] = append(moved, branch), append(heads[branch], cmp.Or(u.New, u.Old))
			}
		}
		if len(moved) > 0 && (d.Branches == nil || len(moved) < len(d.Branches)) {
			d.Branches = moved
		}
		if entry.Updates[at].Old.IsZero() {
			break
		}
	}
	for _, branch := range d.Branches {
		d.Heads = append(d.Heads, heads[branch]...)
	}
	return d
}

// knownDamage is what readers have met since the repository was opened.
type knownDamage struct {
	mu    sync.Mutex
	byRef map[string]*Damage
}

// NoteDamage takes the error from reading a chain. If that is damage, it remembers it for [Repo.Damaged], and returns it
// with the chain's name. Otherwise it returns nil. Whoever reads many chains goes on past a damaged one.
func (r *Repo) NoteDamage(ref string, err error) *Damage {
	found, ok := errors.AsType[*Damage](err)
	if kind, _ := chainOf(ref); !ok || kind == "" {
		return nil
	}
	if found.Kind != "" { // the damage is in another chain, which this one needs
		return found
	}
	r.damage.mu.Lock()
	defer r.damage.mu.Unlock()
	if known := r.damage.byRef[ref]; known != nil && known.record == found.record {
		return known
	}
	d := describeChain(r, r.Snapshot().Tip(), ref, found.Cause)
	d.record = found.record
	if r.damage.byRef == nil {
		r.damage.byRef = map[string]*Damage{}
	}
	r.damage.byRef[ref] = d
	r.storage.log.Error("a record is damaged", "dir", r.dir, "ref", ref, "error", found.Cause)
	return d
}

// NameDamage is [Repo.NoteDamage] for a reader of one chain, which passes its error on.
func (r *Repo) NameDamage(ref string, err error) error {
	if d := r.NoteDamage(ref, err); d != nil {
		return d
	}
	return err
}

// Damaged lists the chains that were found to be damaged, and still are.
func (r *Repo) Damaged() []*Damage {
	r.damage.mu.Lock()
	defer r.damage.mu.Unlock()
	maps.DeleteFunc(r.damage.byRef, func(ref string, d *Damage) bool {
		tip, err := r.Snapshot().Get(ref), readable(r, d.record)
		// A reader that began before a purge misses records which their chain no longer has.
		return tip.IsZero() || err == nil || (object.IsMissing(err) && !slices.Contains(d.tips, d.record))
	})
	return slices.SortedFunc(maps.Values(r.damage.byRef), func(x, y *Damage) int { return cmp.Compare(x.Ref, y.Ref) })
}
