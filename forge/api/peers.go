package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/refs"
)

// The operations on peers, and the repositories that forges share.
var (
	PeerAddOp = Op[PeerAdd, Peer]{Name: "peer add", Needs: access.Administer,
		Summary: "Pin another forge's key, so that repositories can be shared with it or followed from it",
		Details: "Both forges add each other, in either order. Branches named NAME or NAME/* are then reserved for it."}
	PeerListOp = Op[None, []Peer]{Name: "peer list", Needs: access.Administer,
		Summary: "List the forges that this one knows"}
	PeerRemoveOp = Op[OfPeer, []Peer]{Name: "peer remove", Needs: access.Administer,
		Summary: "Stop all exchange with a forge, at once, and list the rest"}
	RepoShareOp = Op[RepoShare, []Share]{Name: "repo share", Needs: access.Maintain,
		Summary: "Let a peer follow a repository",
		Details: "The peer gets all of it: code, Places, runs and memory."}
	RepoUnshareOp = Op[RepoUnshare, []Share]{Name: "repo unshare", Needs: access.Maintain,
		Summary: "Stop sharing a repository with a peer, at once"}
	RepoFollowOp = Op[RepoFollow, RepoDetail]{Name: "repo follow", Needs: access.Administer, Waits: true,
		Summary: "Keep a copy of a peer's repository, and work in it",
		Details: "For a copy that is already here, this names its new home, after an adoption."}
	RepoSyncOp = Op[RepoSync, RepoDetail]{Name: "repo sync", Needs: access.Read, Waits: true,
		Summary: "Exchange work with a repository's home, and wait until both sides have it",
		Details: "A follower does this by itself. At home, this asks the followers to sync now, and waits for them only after a restore."}
	RepoAdoptOp = Op[Confirmed, RepoDetail]{Name: "repo adopt", Needs: access.Administer,
		Summary: "Make this forge the home of a repository that it follows"}
	RepoHandoverOp = Op[RepoHandover, RepoDetail]{Name: "repo handover", Needs: access.Administer, Waits: true,
		Summary: "Sign a repository over to a follower, which then adopts it"}
	RepoEpochOp = Op[Confirmed, RepoDetail]{Name: "repo epoch", Needs: access.Administer,
		Summary: "Let a restored repository go on without the entries that its followers may hold"}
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
