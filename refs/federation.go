package refs

import (
	"bytes"
	"cmp"
	"maps"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// OutboxRef is the commit point of a follower, which may not write the ledger. Its entries record
// local work, and each sync that moves the ledger's ref.
const OutboxRef = Hidden + "outbox"

// The kinds of entry that mean something to other forges.
const (
	kindSync     = "sync"     // in an outbox: the home's entries were applied
	KindReceipt  = "receipt"  // a peer's entry was taken and moved no ref, or the peer may now write
	kindHandover = "handover" // the key that signed it names the next
	kindRotate   = "rotate"   // the first entry of the same forge's next key
	kindAdopt    = "adopt"    // a follower became the home
	kindEpoch    = "epoch"    // a restored home went on without entries that it had lost
	KindPurge    = "purge"    // content was erased; so is the entry in an outbox that applies it
)

// Federation is what a ledger knows of other forges. Each entry repeats it, so that no reader has to search earlier entries.
type Federation struct {
	NameMaps []NameMap          `json:"terms,omitempty"` // one for each adoption, oldest first
	Epoch    int                `json:"epoch,omitempty"` // the latest entry that may differ from what followers have
	Key      string             `json:"key,omitempty"`   // that the latest handover named
	Taken    map[string]Receipt `json:"taken,omitempty"` // by the fingerprint of a peer's key
}

// Receipt names the last entry of a peer's outbox that the home has dealt with. The first names none.
type Receipt struct {
	Peer  string    `json:"-"` // the fingerprint of its key
	Entry object.ID `json:"entry,omitzero"`
}

// Handover changes the key that signs a ledger. Keys are OpenSSH lines.
type Handover struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Home is what a follower knows of its home, the forge that writes the ledger. Each entry of an outbox repeats it.
type Home struct {
	NameMap
	Key     string `json:"key"` // that must sign the ledger's next entry
	Seq     int    `json:"seq"` // of the ledger's latest entry
	Writer  bool   `json:"writer,omitempty"`
	Settled int    `json:"settled,omitempty"` // no entry of the outbox up to this one waits to be sent
}

// Maintainer names, for a message, who may do what a maintainer may. In a follower, that is someone at its home.
func (h Home) Maintainer() string {
	if h.Peer == "" {
		return "a maintainer"
	}
	return "a maintainer at the repository's home (" + h.Peer + ")"
}

// Position is the latest entry of a copy of a ledger.
type Position struct {
	Entry object.ID `json:"entry,omitzero"`
	Seq   int       `json:"seq"`
}

// KeyLine is a public key as entries hold it.
func KeyLine(key ssh.PublicKey) string { return string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(key))) }

// Follows reports whether another forge is the repository's home.
func (s *Snapshot) Follows() bool { return s.home != nil }

// HasFollowed reports whether some of the history may have been made on a follower that is, or has become, this forge.
func (s *Snapshot) HasFollowed() bool { return len(s.nameMaps()) > 0 }

// Home is zero unless the repository [Snapshot.Follows].
func (s *Snapshot) Home() Home { return *cmp.Or(s.home, &Home{}) }

// Tip is the latest entry: the ledger's, or on a follower the outbox's.
func (s *Snapshot) Tip() object.ID { return s.Get(s.commitPoint()) }

func (s *Snapshot) commitPoint() string {
	if s.Follows() {
		return OutboxRef
	}
	return LedgerRef
}

// Ledger returns the position of the ledger itself, even on a follower.
func (s *Snapshot) Ledger() Position {
	p := Position{s.Get(LedgerRef), s.seq}
	if s.Follows() {
		p.Seq = s.home.Seq
	}
	return p
}

// Taken is the last entry that the home has dealt with, of the peer whose key has this fingerprint.
func (s *Snapshot) Taken(peer string) object.ID { return s.federated().Taken[peer].Entry }

// HasWriter reports whether the ledger names a key as that of a peer that may write, or once could.
func (s *Snapshot) HasWriter(key ssh.PublicKey) bool {
	return s.HasWriterKey(ssh.FingerprintSHA256(key))
}

// HasWriterKey is [Snapshot.HasWriter] for a key's fingerprint.
func (s *Snapshot) HasWriterKey(fingerprint string) bool {
	_, named := s.federated().Taken[fingerprint]
	return named
}

// FormerHome names the peer from which this forge has adopted the repository, if it has.
func (s *Snapshot) FormerHome() string {
	if nameMaps := s.federated().NameMaps; len(nameMaps) > 0 && !s.Follows() {
		return nameMaps[len(nameMaps)-1].Peer
	}
	return ""
}

func (s *Snapshot) federated() Federation { return *cmp.Or(s.federation, &Federation{}) }

// federationAfter is what the entry for a transaction repeats.
func (s *Snapshot) federationAfter(tx Transaction) *Federation {
	if tx.Receipt == nil {
		return cmp.Or(tx.federation, s.federation)
	}
	f := s.federated()
	taken := map[string]Receipt{}
	maps.Copy(taken, f.Taken)
	taken[tx.Receipt.Peer], f.Taken = *tx.Receipt, taken
	return &f
}

// AtHome refuses, on a follower, what only the home may do.
func (s *Snapshot) AtHome(what string) error {
	if !s.Follows() {
		return nil
	}
	return fault.New(fault.Denied, "this forge follows the repository, and only its home, %s, can %s", s.home.Peer, what).
		Hint("ask a maintainer at %s; if that forge is gone for good, an admin here can run `repo adopt {repo} --yes`", s.home.Peer)
}

// Freeze refuses every transaction with an error, until it is called with nil.
func (r *Replication) Freeze(why *fault.Error) { r.frozen.Store(why) }

// Writable says why the repository takes no local work, if it takes none.
func (r *Repo) Writable() error {
	if err := r.whyStopped(); err != nil {
		return err
	}
	return r.Replication.refuses(r.Snapshot(), Transaction{})
}

// refuses says why federation keeps a transaction out of the repository, if it does.
func (r *Replication) refuses(at *Snapshot, tx Transaction) error {
	if tx.synced != nil {
		return nil
	}
	if why := r.frozen.Load(); why != nil && !tx.ignoresFreeze {
		return why
	}
	if err := r.writableAt(at); err != nil || !at.Follows() {
		return err
	}
	// A follower's own work is limited to what its home could accept.
	for _, u := range tx.Updates {
		if u.Ref == at.headTarget() || (!strings.HasPrefix(u.Ref, Heads) && !strings.HasPrefix(u.Ref, Hidden)) {
			return at.AtHome("move " + u.Ref)
		}
	}
	return nil
}

func (r *Replication) writableAt(at *Snapshot) error {
	switch {
	case at.Follows() && !at.home.Writer && at.home.Key == KeyLine(r.repo.storage.key.PublicKey()):
		return fault.New(fault.Denied, "permission denied: this copy is read-only until it is adopted: %s has handed the repository over to this forge", at.home.Peer).
			Hint("an admin here runs `repo adopt {repo} --yes`")
	case at.Follows() && !at.home.Writer:
		return fault.New(fault.Denied, "permission denied: this copy is read-only, since its home, %s, shares it with this forge as a reader", at.home.Peer).
			Hint("write at %s, or have a maintainer there run `repo share {home-repo} %s writer`", at.home.Peer, at.home.Alias)
	case r.HandedOver(at):
		return fault.New(fault.Conflict, "this copy is read-only: the repository has been handed over to another forge").
			Hint("write at its new home, once that has adopted it; an admin here can then follow it with `repo follow NEW_HOME {repo} --as NAME`")
	}
	return nil
}

// HandedOver reports whether this forge was the home, and has named another key to sign the ledger.
func (r *Replication) HandedOver(at *Snapshot) bool {
	return !at.Follows() && at.federation != nil && at.federation.Key != "" && at.federation.Key != KeyLine(r.repo.storage.key.PublicKey())
}
