package api

import (
	"time"

	"github.com/bailey-forge/bailey/refs"
)

// Peer is another forge.
type Peer struct {
	Name        string    `json:"name"`
	URL         string    `json:"url"`
	Key         string    `json:"key"`
	Fingerprint string    `json:"fingerprint"`
	Added       time.Time `json:"added"`
}

// Share is a peer's role on a repository.
type Share struct {
	Peer string `json:"peer"`
	Role string `json:"role"`
}

// Following is how a repository stands to its home. It is empty, but for any fault, where this forge is the home.
type Following struct {
	Home     string    `json:"home,omitempty"`
	Access   string    `json:"access,omitempty"` // this forge's role there
	LastSync time.Time `json:"last_sync,omitzero"`
	Fault    string    `json:"fault,omitempty"`
}

// Sync is the output of `repo sync`, and part of that of `repo show`.
type Sync struct {
	Pending int        `json:"pending"`           // local changes that the home has yet to take
	Refused []Push     `json:"refused,omitempty"` // what the home holds, or has lately discarded
	Proof   *refs.Fork `json:"proof,omitempty"`   // shown to admins
	Shares  []Share    `json:"shares,omitempty"`  // shown to maintainers
}

// OfPeer names a peer.
type OfPeer struct {
	Name string `json:"name" arg:"NAME" help:"what this forge calls the other"`
}

// PeerAdd is the input of `peer add`.
type PeerAdd struct {
	OfPeer
	URL     string `json:"url" arg:"URL" help:"its address, like ssh://forge.example.com:2222"`
	Key     string `json:"key" flag:"key" value:"FORGE_KEY" required:"true" words:"true" file:"true" help:"the output of forge key there, or - for standard input"`
	Replace bool   `json:"replace" flag:"replace" help:"change the address and key of the peer that has or had this name; only for the same forge"`
}

// RepoUnshare is the input of `repo unshare`.
type RepoUnshare struct {
	InRepo
	Peer string `json:"peer" arg:"PEER" help:"the other forge"`
}

// RepoShare is the input of `repo share`.
type RepoShare struct {
	RepoUnshare
	Role string `json:"role" arg:"ROLE" enum:"reader,writer" help:"a writer's Places, runs and memory flow back"`
}

// RepoFollow is the input of `repo follow`.
type RepoFollow struct {
	Peer   string `json:"peer" arg:"PEER" help:"the repository's home"`
	Repo   string `json:"repo" arg:"REPO" help:"its name there"`
	As     string `json:"as" flag:"as" value:"NAME" help:"its name here, if that must differ"`
	Public bool   `json:"public" flag:"public" help:"let everyone read the copy"`
	Reset  bool   `json:"reset" flag:"reset" help:"with a new home, take its ledger even if it lacks entries that the copy has"`
}

// RepoSync is the input of `repo sync`.
type RepoSync struct {
	InRepo
	Reset bool `json:"reset" flag:"reset" help:"for admins: take the home's ledger as it is, after a fork or a new epoch"`
}

// Confirmed is the input of an operation on a repository that cannot be undone.
type Confirmed struct {
	InRepo
	Yes bool `json:"yes" flag:"yes" help:"confirm that this cannot be undone"`
}

// RepoHandover is the input of `repo handover`.
type RepoHandover struct {
	Confirmed
	Peer string `json:"peer" arg:"PEER" help:"the follower that is to adopt it"`
}
