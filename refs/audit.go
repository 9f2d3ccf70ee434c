package refs

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// auditor replays entries that someone else claims to be a ledger.
type auditor struct {
	src     object.Source
	trusted []ssh.PublicKey
	advice  string // for whoever is told of a flaw
	state   *Snapshot
	key     string // that must sign the next entry; any may sign the first
	name    string
	// doubt is set from an entry on whose key nobody has vouched for. An entry by a trusted key
	// lifts it, since it signs the hash of all before it.
	doubt error
}

// replay checks entries, oldest first, and shows each to see.
func (a *auditor) replay(chain []object.ID, see func(Entry)) error {
	for _, id := range chain {
		entry, err := a.check(id)
		if err != nil {
			return cmp.Or(a.doubt, err)
		}
		see(entry)
	}
	return a.doubt
}

func (a *auditor) flaw(format string, args ...any) error {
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
		return entry, a.flaw("entry %d (commit %s) is from another repository: it belongs to %s, not to %s",
			want, id.Short(), entry.repoID().Short(), a.state.repo.Short())
	case unreadable == nil && entry.Seq > 0 && entry.Seq < want:
		return entry, a.flaw("entry %d is missing or out of order: entry %d (commit %s) is replayed in its place", want, entry.Seq, id.Short())
	case unreadable == nil && entry.Seq != want:
		return entry, a.flaw("entry %d is missing or out of order: entry %d (commit %s) stands in its place", want, entry.Seq, id.Short())
	case unsigned != nil:
		return entry, a.flaw("entry %d (commit %s) has a bad signature: %v", want, id.Short(), unsigned)
	}
	if err := cmp.Or(a.checkSigner(entry, want, signer), unreadable); err != nil {
		return entry, err
	}
	switch {
	case entry.Parent != a.state.Get(LedgerRef):
		return entry, a.flaw("entry %d (commit %s) is out of order: it names another parent than the entry before it", want, id.Short())
	case entry.Home != nil || (want == 1 && !entry.Repo.IsZero()) || slices.ContainsFunc(entry.Updates, isOutOfBounds):
		return entry, a.flaw("entry %d (commit %s) is no entry of a ledger, or moves a ref that none may", want, id.Short())
	case want == 1:
		a.name = entry.Name
	}
	if err := a.state.replay(entry); err != nil {
		return entry, a.flaw("%v", err)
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
		a.key, a.doubt = line, wrongKey(KeyLine(a.trusted[0]))
	case handover != nil && handover.From != a.key:
		return a.flaw("entry %d (commit %s) hands the ledger over from a key that does not hold it", seq, entry.ID.Short())
	case line == a.key:
	case handover != nil && handover.To == line:
		a.doubt = cmp.Or[error](a.doubt, fault.New(fault.Invalid, "entry %d (commit %s) adopts the repository for the key %s, and the key before it, %s, did not sign that handover",
			seq, entry.ID.Short(), ssh.FingerprintSHA256(signer), fingerprintOf(a.key)).
			Hint("if you trust the new home, give its key too: `bailey verify` takes --forge-key more than once"))
	default:
		return wrongKey(a.key)
	}
	if a.trusts(signer) {
		a.doubt = nil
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

// chainSince lists commits from after stop up to tip, oldest first, by git's links rather than by what they claim.
// If stop is not among them, it goes back until one is early enough, or has no parent.
func chainSince(src object.Source, stop, tip object.ID, early func(object.ID) bool) (chain []object.ID, joined bool, err error) {
	for id := tip; ; {
		if joined = id == stop; joined || id.IsZero() {
			break
		}
		data, err := readCommit(src, id)
		if err != nil {
			return nil, false, err
		}
		_, parents, err := object.CommitLinks(id, data)
		if err != nil {
			return nil, false, err
		}
		chain = append(chain, id)
		parent := append(parents, object.ID{})[0]
		if parent != stop && !stop.IsZero() && early(id) {
			break
		}
		id = parent
	}
	slices.Reverse(chain)
	return chain, joined, nil
}

func readCommit(src object.Source, id object.ID) ([]byte, error) {
	data, err := object.ReadAs(src, id, object.KindCommit)
	if err == nil && object.Sum(object.KindCommit, data) != id {
		return nil, fmt.Errorf("commit %s does not match its hash", id)
	}
	return data, err
}
