package jailer

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
)

const (
	docketDir     = "pushes"
	recordVersion = 1
	// keptRecords is how many decided pushes keep their findings. Promoted ones stay in the ledger for good.
	keptRecords = 1000
)

// Record is a push and what became of it. It never holds a secret.
type Record struct {
	Version   int           `json:"version"`
	ID        string        `json:"id"`
	Time      time.Time     `json:"time"`
	Verdict   Verdict       `json:"verdict"`
	Actor     refs.Actor    `json:"actor"`
	Title     string        `json:"title,omitempty"`
	Task      string        `json:"task,omitempty"`
	Updates   []refs.Update `json:"updates"`
	Findings  []Finding     `json:"findings"`
	DecidedBy string        `json:"decided_by,omitempty"` // a maintainer, "(expired)" or "(outdated)"
	Decided   time.Time     `json:"decided,omitzero"`
	Reason    string        `json:"reason,omitempty"` // why it was discarded after it was held
	Untold    bool          `json:"untold,omitempty"` // its pusher has yet to hear of that
	Seq       int           `json:"seq"`              // where the ledger stood when it was judged

	Places map[string]string `json:"places,omitempty"` // as in [Push]
	Large  []lfs.OID         `json:"lfs,omitempty"`    // what a held push points to
}

// label is what a record's file name says, which is enough to list pushes without reading them.
type label struct {
	nanos   int64
	id      string
	verdict Verdict
	actor   string
}

func (r Record) label() label { return label{r.Time.UnixNano(), r.ID, r.Verdict, actorTag(r.Actor)} }

// actorTag fits any name into a file name. A peer's actors share one, and so one limit, since it can make up any number of them.
func actorTag(actor refs.Actor) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(actor.Name[max(strings.IndexByte(actor.Name, '@'), 0):])))
}

func (l label) fileName() string {
	return fmt.Sprintf("%d.%s.%s.%s.json", l.nanos, l.id, l.verdict, l.actor)
}

func parseLabel(fileName string) (label, bool) {
	parts := strings.Split(fileName, ".")
	if len(parts) != 5 || parts[4] != "json" {
		return label{}, false
	}
	nanos, err := strconv.ParseInt(parts[0], 10, 64)
	return label{nanos, parts[1], Verdict(parts[2]), parts[3]}, err == nil
}

// docket keeps the pushes that the Jailer stopped. They are no part of the repository's history, so
// they live beside it: a record for each, and a folder of objects for each that is held.
type docket struct {
	dir      string
	announce func() // called once a change can be read

	mu      sync.Mutex
	labels  map[string]label        // by ID; only a known ID may become part of a path
	damaged map[string]*refs.Damage // by ID
	digests map[string]digest       // by ID, of the records that have been asked for
	editing sync.Mutex              // held while a record is read and written again
	// deciding is held for reading while a held push's objects are in use.
	deciding sync.RWMutex
	holding  sync.Map // from an actor's tag to the lock on adding to their held pushes
}

// openDocket also clears away what a crash left. Whatever cannot be removed waits for the next start.
func openDocket(dir string, announce func()) (*docket, error) {
	if announce == nil {
		announce = func() {}
	}
	d := &docket{dir: dir, announce: announce, labels: map[string]label{}, damaged: map[string]*refs.Damage{}, digests: map[string]digest{}}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if l, ok := parseLabel(file.Name()); ok {
			d.note(l)
		}
	}
	for _, file := range files {
		if name := file.Name(); !strings.HasSuffix(name, ".json") && d.verdictOf(name) != Held {
			_ = os.RemoveAll(filepath.Join(dir, name))
		}
	}
	return d, nil
}

// note takes in a record's file. Of two for one push, the decision outlives the hold.
func (d *docket) note(l label) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if stale, ok := d.labels[l.id]; ok && stale != l {
		if l.verdict == Held {
			l, stale = stale, l
		}
		_ = os.Remove(d.recordPath(stale))
	}
	d.labels[l.id] = l
	delete(d.digests, l.id)
}

func (d *docket) recordPath(l label) string    { return filepath.Join(d.dir, l.fileName()) }
func (d *docket) objectsPath(id string) string { return filepath.Join(d.dir, id) }

// list gives the labels that fit, newest first.
func (d *docket) list(fits func(label) bool) (found []label) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.labels {
		if fits(l) {
			found = append(found, l)
		}
	}
	slices.SortFunc(found, func(a, b label) int { return cmp.Or(cmp.Compare(b.nanos, a.nanos), cmp.Compare(a.id, b.id)) })
	return found
}

// verdictOf is empty for an unknown push.
func (d *docket) verdictOf(id string) Verdict {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.labels[id].verdict
}

// read gives the zero Record for an unknown push.
func (d *docket) read(id string) (record Record, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l, known := d.labels[id]
	if !known {
		return Record{}, nil
	}
	record, err = readRecord(d.dir, l)
	if damage, ok := errors.AsType[*refs.Damage](err); ok {
		d.damaged[id] = damage
		return Record{}, err
	}
	if err != nil {
		return Record{}, fmt.Errorf("push %s: %w", id, err)
	}
	delete(d.damaged, id)
	return record, nil
}

func (d *docket) save(record Record) error {
	record.Version = recordVersion
	data, err := json.Marshal(record)
	if err == nil {
		err = durable.MkdirAll(d.dir)
	}
	if err == nil {
		err = durable.WriteFile(d.recordPath(record.label()), data)
	}
	if err != nil {
		return err
	}
	d.note(record.label())
	d.forgetOldest()
	d.announce()
	return nil
}

func (d *docket) forgetOldest() {
	decided := d.list(func(l label) bool { return l.verdict != Held })
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range decided[min(len(decided), keptRecords):] {
		_ = os.Remove(d.recordPath(l))
		delete(d.labels, l.id)
		delete(d.digests, l.id)
	}
}

// edit saves a record again if change reports that it has changed it.
func (d *docket) edit(id string, change func(*Record) bool) error {
	d.editing.Lock()
	defer d.editing.Unlock()
	record, err := d.read(id)
	if err != nil || record.ID == "" || !change(&record) {
		return err
	}
	return d.save(record)
}

func (d *docket) settle(id string, verdict Verdict, by, reason string) (Record, error) {
	record, err := d.read(id)
	if err != nil {
		return record, err
	}
	record.Verdict, record.DecidedBy, record.Decided, record.Reason = verdict, by, time.Now().UTC(), reason
	record.Untold = verdict == Discarded && by != record.Actor.Name
	switch err := d.save(record); {
	case err == nil:
		return record, os.RemoveAll(d.objectsPath(id))
	case verdict != Promoted:
		return record, err
	}
	// The ledger has decided, and answers for the push until the next start can write its record.
	d.mu.Lock()
	delete(d.labels, id)
	d.mu.Unlock()
	d.announce()
	return record, nil
}
