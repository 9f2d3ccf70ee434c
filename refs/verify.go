package refs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// Verified describes a clone that agrees with its ledger.
type Verified struct {
	Name    string    `json:"name"`
	ID      object.ID `json:"id"`
	Entries int       `json:"entries"`
	Refs    int       `json:"refs"`
	// Pending lists the refs of a follower that hold work which its home has not taken.
	Pending []string `json:"pending"`
}

const (
	fetchHidden    = "git fetch origin '+refs/bailey/*:refs/bailey/*'"
	adviceOnClones = "do not trust this clone; clone again, and tell the forge's admin if it fails too"
)

// Verify checks a clone offline: that a trusted key signed each ledger entry or handed over to its signer, that none is missing or out
// of place, and that the clone's refs are what the ledger says. The error names the first thing that is wrong.
func Verify(ctx context.Context, dir string, trusted ...ssh.PublicKey) (Verified, error) {
	c, err := openClone(ctx, dir)
	if err != nil {
		return Verified{}, err
	}
	defer c.Close()
	if c.refs[LedgerRef].IsZero() {
		return Verified{}, fault.New(fault.NotFound, "the clone has no ledger").Hint("run: %s", fetchHidden)
	}
	chain, _, err := chainSince(c, object.ID{}, c.refs[LedgerRef], nil)
	if err != nil {
		return Verified{}, fault.New(fault.Invalid, "a ledger entry is missing or damaged: %v", err).
			Hint("clone again, with no --depth, then run: %s", fetchHidden)
	}
	v := verifier{clone: c, auditor: auditor{src: c, trusted: trusted, advice: adviceOnClones, state: emptySnapshot()}, pending: []string{}}
	if err := v.replay(chain, func(Entry) {}); err != nil {
		return Verified{}, err
	}
	if err := v.readOutbox(); err != nil {
		return Verified{}, err
	}
	if err := v.checkRefs(); err != nil {
		return Verified{}, err
	}
	slices.Sort(v.pending)
	return Verified{v.name, v.state.repo, v.state.seq, len(c.refs), slices.Compact(v.pending)}, c.checkObjects(ctx)
}

type verifier struct {
	*clone
	auditor
	local   map[string]object.ID // what a follower's outbox says of refs that the ledger does not cover
	pending []string
}

// readOutbox learns which refs of a follower's clone its own work has moved. Nobody has vouched for those.
func (v *verifier) readOutbox() error {
	tip := v.refs[OutboxRef]
	if tip.IsZero() {
		return nil
	}
	var last Entry
	var atHome map[string]object.ID
	signer, err := signerOf(v.clone, tip)
	if err == nil {
		err = ReadRecord(v.clone, tip, ledgerVersion, &last)
	}
	if err == nil {
		atHome, _, err = shadows(entriesFrom(v.clone, tip))
	}
	if err != nil {
		return tampered("the outbox cannot be read: %v", err)
	}
	if last.Home == nil || last.Repo != v.state.repo {
		return tampered("the outbox is from another repository")
	}
	v.state.set(OutboxRef, tip)
	// Anybody can sign an outbox, so that of a forge which the home has never let write excuses nothing.
	if !v.state.HasWriter(signer) && !v.trusts(signer) {
		if len(atHome) > 0 {
			return fault.New(fault.Invalid, "the outbox has pending work, and is signed by %s, which the ledger does not name as a writer", ssh.FingerprintSHA256(signer)).
				Hint("if that is the key of the follower that you cloned from, give it with a second --forge-key; otherwise %s", adviceOnClones)
		}
		return nil
	}
	for name, id := range maps.Collect(v.state.aliases(last.Home.NameMap)) {
		if v.state.Get(name).IsZero() {
			v.state.set(name, id)
		}
	}
	maps.DeleteFunc(atHome, func(name string, _ object.ID) bool {
		return name == LedgerRef || name == signersRef || name == v.state.headTarget() || strings.HasPrefix(name, Tags)
	})
	v.local = atHome
	return nil
}

// isPending reports whether a ref may differ from the ledger because a follower's work on it is pending, and records that.
func (v *verifier) isPending(name string) bool {
	_, pending := v.local[name]
	if pending {
		v.pending = append(v.pending, name)
	}
	return pending
}

func tampered(format string, args ...any) error {
	return fault.New(fault.Invalid, format, args...).Hint(adviceOnClones)
}

func (v *verifier) checkRefs() error {
	present := map[string]bool{}
	for _, name := range v.names {
		atForge, tracked := v.forgeName(name)
		present[atForge] = true
		want := v.state.Get(atForge)
		ownBranch := want.IsZero() && !v.bare && strings.HasPrefix(name, Heads)
		if tracked && !ownBranch && v.refs[name] != want && !v.isPending(atForge) {
			return v.differs(name, v.refs[name], want)
		}
	}
	for name, id := range v.state.all() {
		expected := (v.bare && v.mirror) || strings.HasPrefix(name, Hidden) || (strings.HasPrefix(name, Heads) && !v.singleBranch)
		if expected && !present[name] && !v.isPending(name) {
			return v.differs(name, object.ID{}, id)
		}
	}
	return nil
}

// forgeName is a ref's name at the forge. Stashes and other remotes have none.
func (v *verifier) forgeName(name string) (string, bool) {
	if branch, ok := strings.CutPrefix(name, "refs/remotes/"+v.remote+"/"); ok {
		return Heads + branch, branch != "HEAD"
	}
	return name, inKnownSpace(name)
}

func (v *verifier) differs(name string, have, want object.ID) error {
	describe := func(id object.ID) string {
		if id.IsZero() {
			return "absent"
		}
		return "at " + id.String()
	}
	return fault.New(fault.Invalid, "%s differs from the ledger: it is %s here, and %s as of entry %d", name, describe(have), describe(want), v.state.seq).
		Hint("if you committed here, or the forge moved between your fetches, verify a fresh clone; otherwise refs were changed, "+
			"or the ledger was cut short or is from another repository (this one was created as %s)", v.name)
}

func (c *clone) checkObjects(ctx context.Context) error {
	_, err := c.git(ctx, idLines(slices.Collect(maps.Values(c.refs))), "rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin")
	if err != nil && !errors.Is(err, ctx.Err()) {
		return tampered("an object that the ledger's refs reach is missing or damaged: %v", err)
	}
	return err
}
