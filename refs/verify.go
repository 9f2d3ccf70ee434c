package refs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
}

const fetchHidden = "git fetch origin '+refs/bailey/*:refs/bailey/*'"

// Verify checks a clone offline: that forgeKey signed each ledger entry, that none is missing or out
// of place, and that the clone's refs are what the ledger says. The error names the first thing that is wrong.
func Verify(ctx context.Context, dir string, forgeKey ssh.PublicKey) (Verified, error) {
	c, err := openClone(ctx, dir)
	if err != nil {
		return Verified{}, err
	}
	defer c.Close()
	if c.refs[LedgerRef].IsZero() {
		return Verified{}, fault.New(fault.NotFound, "the clone has no ledger").Hint("run: %s", fetchHidden)
	}
	chain, err := c.ledgerChain()
	if err != nil {
		return Verified{}, err
	}
	v := verifier{clone: c, key: forgeKey, state: emptySnapshot()}
	for _, id := range chain {
		if err := v.checkEntry(id); err != nil {
			return Verified{}, err
		}
	}
	if err := v.checkRefs(); err != nil {
		return Verified{}, err
	}
	return Verified{v.name, v.state.repo, v.state.seq, len(c.refs)}, c.checkObjects(ctx)
}

// ledgerChain lists the ledger's commits, oldest first, by git's links rather than by what the entries claim.
func (c *clone) ledgerChain() ([]object.ID, error) {
	var chain []object.ID
	for parents := []object.ID{c.refs[LedgerRef]}; len(parents) > 0; {
		id := parents[0]
		data, err := c.readCommit(id)
		if err != nil {
			return nil, fault.New(fault.Invalid, "a ledger entry is missing or damaged: %v", err).
				Hint("clone again, with no --depth, then run: %s", fetchHidden)
		}
		if _, parents, err = object.CommitLinks(id, data); err != nil {
			return nil, err
		}
		chain = append(chain, id)
	}
	slices.Reverse(chain)
	return chain, nil
}

type verifier struct {
	*clone
	key   ssh.PublicKey
	state *Snapshot
	name  string
}

func (v *verifier) checkEntry(id object.ID) error {
	data, err := v.readCommit(id)
	if err != nil {
		return err
	}
	entry, want := Entry{ID: id}, v.state.seq+1
	unreadable := ReadRecord(v, id, ledgerVersion, &entry)
	signer, unsigned := object.SignedBy(data)
	switch {
	case unreadable == nil && want > 1 && entry.repoID() != v.state.repo:
		return tampered("entry %d (commit %s) is from another repository: it belongs to %s, not to %s",
			want, id.Short(), entry.repoID().Short(), v.state.repo.Short())
	case unreadable == nil && entry.Seq != want:
		return tampered("entry %d is missing or out of order: entry %d (commit %s) stands in its place", want, entry.Seq, id.Short())
	case unsigned != nil:
		return tampered("entry %d (commit %s) has a bad signature: %v", want, id.Short(), unsigned)
	case !bytes.Equal(signer.Marshal(), v.key.Marshal()):
		return fault.New(fault.Invalid, "entry %d (commit %s) has a bad signature: it was made by %s, not by the forge key %s",
			want, id.Short(), ssh.FingerprintSHA256(signer), ssh.FingerprintSHA256(v.key)).
			Hint("compare the key file with the output of `bailey forge key`; if it is right, do not trust this clone")
	case unreadable != nil:
		return unreadable
	case entry.Parent != v.state.Get(LedgerRef):
		return tampered("entry %d (commit %s) is out of order: it names another parent than the entry before it", want, id.Short())
	}
	if want == 1 {
		v.name = entry.Name
	}
	if err := v.state.replay(entry); err != nil {
		return tampered("%v", err)
	}
	return nil
}

func tampered(format string, args ...any) error {
	return fault.New(fault.Invalid, format, args...).Hint("do not trust this clone; clone again, and tell the forge's admin if it fails too")
}

func (v *verifier) checkRefs() error {
	present := map[string]bool{}
	for _, name := range v.names {
		atForge, tracked := v.forgeName(name)
		present[atForge] = true
		want := v.state.Get(atForge)
		ownBranch := want.IsZero() && !v.bare && strings.HasPrefix(name, Heads)
		if tracked && !ownBranch && v.refs[name] != want {
			return v.differs(name, v.refs[name], want)
		}
	}
	for name, id := range v.state.all() {
		expected := (v.bare && v.mirror) || strings.HasPrefix(name, Hidden) || (strings.HasPrefix(name, Heads) && !v.singleBranch)
		if expected && !present[name] {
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
	return name, slices.ContainsFunc([]string{Heads, Tags, Notes, Hidden}, func(space string) bool { return strings.HasPrefix(name, space) })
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

func (c *clone) readCommit(id object.ID) ([]byte, error) {
	data, err := object.ReadAs(c, id, object.KindCommit)
	if err == nil && object.Sum(object.KindCommit, data) != id {
		return nil, fmt.Errorf("commit %s does not match its hash", id)
	}
	return data, err
}

func (c *clone) checkObjects(ctx context.Context) error {
	var tips strings.Builder
	for _, id := range c.refs {
		fmt.Fprintln(&tips, id)
	}
	_, err := c.git(ctx, tips.String(), "rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin")
	if err != nil && !errors.Is(err, ctx.Err()) {
		return tampered("an object that the ledger's refs reach is missing or damaged: %v", err)
	}
	return err
}
