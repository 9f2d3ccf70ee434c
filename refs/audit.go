package refs

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// auditor checks and replays ledger entries that came from elsewhere.
type auditor struct {
	src     object.Source
	trusted []ssh.PublicKey
	advice  string // the hint that goes with each error
	state   *Snapshot
	key     string // that must sign the next entry; any may sign the first
	name    string
	// untrusted is set from the first entry whose key nobody has vouched for. A later entry by a trusted key
	// clears it, since that entry signs the hash of all before it.
	untrusted error
}

// replay checks entries, oldest first, and shows each to see.
func (a *auditor) replay(chain []object.ID, see func(Entry)) error {
	for _, id := range chain {
		entry, err := a.check(id)
		if err != nil && a.untrusted != nil {
			return a.untrusted // the earlier fault
		} else if err != nil {
			return err
		}
		see(entry)
	}
	return a.untrusted
}

func (a *auditor) invalid(format string, args ...any) error {
	return fault.New(fault.Invalid, format, args...).Hint("%s", a.advice)
}

func (a *auditor) check(id object.ID) (Entry, error) {
	entry, want := Entry{ID: id}, a.state.seq+1
	data, err := readCommit(a.src, id)
	if err != nil {
		return entry, err
	}
	unreadable := ReadRecord(a.src, id, ledgerVersion, &entry)
	signer, unsigned := object.SignedBy(data)
	switch {
	case unreadable == nil && !a.state.repo.IsZero() && entry.repoID() != a.state.repo:
		return entry, a.invalid("entry %d (commit %s) is from another repository: it belongs to %s, not to %s",
			want, id.Short(), entry.repoID().Short(), a.state.repo.Short())
	case unreadable == nil && entry.Seq > 0 && entry.Seq < want:
		return entry, a.invalid("entry %d is missing or out of order: entry %d (commit %s) is replayed in its place", want, entry.Seq, id.Short())
	case unreadable == nil && entry.Seq != want:
		return entry, a.invalid("entry %d is missing or out of order: entry %d (commit %s) stands in its place", want, entry.Seq, id.Short())
	case unsigned != nil:
		return entry, a.invalid("entry %d (commit %s) has a bad signature: %v", want, id.Short(), unsigned)
	}
	if err := a.checkSigner(entry, want, signer); err != nil {
		return entry, err
	}
	switch {
	case unreadable != nil:
		return entry, unreadable
	case entry.Parent != a.state.Get(LedgerRef):
		return entry, a.invalid("entry %d (commit %s) is out of order: it names another parent than the entry before it", want, id.Short())
	case entry.Home != nil || (want == 1 && !entry.Repo.IsZero()) || slices.ContainsFunc(entry.Updates, isOutOfBounds):
		return entry, a.invalid("entry %d (commit %s) is no entry of a ledger, or moves a ref that none may", want, id.Short())
	case want == 1:
		a.name = entry.Name
	}
	if err := a.state.replay(entry); err != nil {
		return entry, a.invalid("%v", err)
	}
	return entry, nil
}

func isOutOfBounds(u Update) bool {
	return u.Ref == LedgerRef || u.Ref == OutboxRef || nameProblem(u.Ref) != "" || !inKnownSpace(u.Ref)
}

func (a *auditor) checkSigner(entry Entry, seq int, signer ssh.PublicKey) error {
	line, handover := KeyLine(signer), entry.Handover
	wrongKey := func(expected string) error {
		return fault.New(fault.Invalid, "entry %d (commit %s) has a bad signature: it was made by %s, not by the forge key %s",
			seq, entry.ID.Short(), ssh.FingerprintSHA256(signer), fingerprintOf(expected)).
			Hint("compare the key with the output of `bailey forge key`; if it is right, %s", a.advice)
	}
	switch {
	case a.key == "":
		a.key, a.untrusted = line, wrongKey(KeyLine(a.trusted[0]))
	case handover != nil && handover.From != a.key:
		return a.invalid("entry %d (commit %s) hands the ledger over from a key that does not hold it", seq, entry.ID.Short())
	case line == a.key:
	case handover == nil || handover.To != line:
		return wrongKey(a.key)
	case a.untrusted == nil:
		a.untrusted = fault.New(fault.Invalid, "entry %d (commit %s) adopts the repository for the key %s, and the key before it, %s, did not sign that handover",
			seq, entry.ID.Short(), ssh.FingerprintSHA256(signer), fingerprintOf(a.key)).
			Hint("if you trust the new home, give its key too: `bailey verify` takes --forge-key more than once")
	}
	if a.trusts(signer) {
		a.untrusted = nil
	}
	if handover != nil {
		a.key = handover.To
	}
	return nil
}

func (a *auditor) trusts(signer ssh.PublicKey) bool {
	return slices.ContainsFunc(a.trusted, func(key ssh.PublicKey) bool { return bytes.Equal(key.Marshal(), signer.Marshal()) })
}

func fingerprintOf(line string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return "(unreadable)"
	}
	return ssh.FingerprintSHA256(key)
}

// chainSince lists the commits after stop up to tip, oldest first. It follows git's parents, and not the entries' own fields.
// If it does not meet stop, it goes back until early returns true or there is no parent.
func chainSince(src object.Source, stop, tip object.ID, early func(object.ID) bool) (chain []object.ID, joined bool, err error) {
	id := tip
	for id != stop && !id.IsZero() {
		data, err := readCommit(src, id)
		if err != nil {
			return nil, false, err
		}
		_, parents, err := object.CommitLinks(id, data)
		if err != nil {
			return nil, false, err
		}
		chain = append(chain, id)
		parent := object.Commit{Parents: parents}.FirstParent()
		if parent != stop && !stop.IsZero() && early(id) {
			break
		}
		id = parent
	}
	slices.Reverse(chain)
	return chain, id == stop, nil
}

func readCommit(src object.Source, id object.ID) ([]byte, error) {
	data, err := object.ReadAs(src, id, object.KindCommit)
	if err == nil && object.Sum(object.KindCommit, data) != id {
		return nil, fmt.Errorf("commit %s does not match its hash", id)
	}
	return data, err
}

func signerOf(src object.Source, id object.ID) (ssh.PublicKey, error) {
	data, err := readCommit(src, id)
	if err != nil {
		return nil, err
	}
	return object.SignedBy(data)
}
