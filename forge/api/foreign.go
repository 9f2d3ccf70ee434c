package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on other git hosts.
var (
	RepoImportOp = Op[RepoImport, Repo]{Name: "repo import", Needs: access.ActAsHuman, Waits: true,
		Summary: "Create a repository from another git host's branches and tags"}
	RepoMirrorOp = Op[RepoMirror, Mirror]{Name: "repo mirror", Needs: access.Maintain, Waits: true,
		Summary: "Push the trunk and tags to another git host, now and after each change"}
	RepoMirrorsOp = Op[InRepo, []Mirror]{Name: "repo mirrors", Needs: access.Maintain,
		Summary: "List a repository's mirrors, and any fault"}
	RepoUnmirrorOp = Op[RepoUnmirror, []Mirror]{Name: "repo unmirror", Needs: access.Maintain,
		Summary: "Stop pushing to a mirror"}
)

// ForeignRepo is a repository on another git host, and what it takes to get in.
type ForeignRepo struct {
	URL     string `json:"url" arg:"URL" secret:"true" help:"its HTTPS or SSH address"`
	Token   string `json:"token" flag:"token" value:"TOKEN" secret:"true" help:"for HTTPS, a password or token; - reads standard input"`
	HostKey string `json:"host_key" flag:"host-key" value:"FINGERPRINT" help:"for SSH, the fingerprint of the host's key"`
}

// RepoImport is the input of `repo import`.
type RepoImport struct {
	Name string `json:"name" arg:"NAME" help:"the new repository's name"`
	ForeignRepo
	Public bool `json:"public" flag:"public" help:"let everyone read it"`
}

// RepoMirror is the input of `repo mirror`.
type RepoMirror struct {
	InRepo
	ForeignRepo
	Force  bool   `json:"force" flag:"force" help:"this once, overwrite commits and tags that only the mirror has"`
	Checks string `json:"checks" flag:"checks" value:"WHICH" enum:"queued,all" help:"also push the commits that wait for an outside check, as short-lived branches; with all, unreviewed code is seen and executed there"`
}

// RepoUnmirror is the input of `repo unmirror`.
type RepoUnmirror struct {
	InRepo
	URL string `json:"url" arg:"URL" help:"as repo mirrors lists it"`
}

// Mirror is another git host that gets a repository's trunk and tags.
type Mirror struct {
	URL      string    `json:"url"`
	SetBy    string    `json:"set_by"`
	Synced   time.Time `json:"synced,omitzero"`
	Seq      int       `json:"seq"`      // of the ledger entry that it was last brought up to
	Withheld []string  `json:"withheld"` // tags of commits that no protected branch has
	Fault    string    `json:"fault"`    // why the last try failed

	Checks     string `json:"checks,omitempty"` // which commits of outside checks it carries
	MissingLFS int    `json:"missing_lfs"`      // Git LFS objects that the host does not take, or that the forge lacks too
}
