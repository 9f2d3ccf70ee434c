package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/refs"
)

// The operations on repositories and their roles.
var (
	RepoCreateOp = Op[RepoCreate, Repo]{Name: "repo create", Needs: access.ActAsHuman,
		Summary: "Create a repository that you maintain"}
	RepoListOp = Op[RepoList, []Repo]{Name: "repo list", Needs: access.Visit,
		Summary: "List the repositories that you can read"}
	RepoShowOp = Op[RepoShow, RepoDetail]{Name: "repo show", Needs: access.Read,
		Summary: "Show a repository"}
	RepoEditOp = Op[RepoEdit, Repo]{Name: "repo edit", Needs: access.Maintain,
		Summary: "Rename a repository, describe it, or make it public or private",
		Details: "An old name leads to the new one until it is reused. A new name restarts the repository's runs from their last steps."}
	RepoDeleteOp = Op[RepoDelete, Repo]{Name: "repo delete", Needs: access.Maintain,
		Summary: "Delete a repository for good"}
	RepoLogOp = Op[RepoLog, []Entry]{Name: "repo log", Needs: access.Read,
		Summary: "List the ledger's entries"}
	RepoGrantOp = Op[RepoGrant, Grant]{Name: "repo grant", Needs: access.Maintain,
		Summary: "Give an actor a role on a repository",
		Details: "Readers read everything. Writers also push to their own Places. Maintainers also promote, discard and grant. " +
			"As a reader, repo:OTHER lets the runs and checks of OTHER fetch this repository, so OTHER's readers gain it."}
	RepoRevokeOp = Op[RepoRevoke, Grant]{Name: "repo revoke", Needs: access.Maintain,
		Summary: "Take an actor's role away, at once"}
	RepoSignersOp = Op[InRepo, Signers]{Name: "repo signers", Needs: access.Read,
		Summary: "Print an allowed_signers file for git verify-commit",
		Details: "It holds the forge's key, every key that the forge has signed with here, and the keys of those who may write now."}
)

// Repo is a repository, as it stands to the caller.
type Repo struct {
	Name    string    `json:"name"`
	ID      string    `json:"id"` // the hash of its first ledger entry
	Trunk   string    `json:"trunk"`
	Head    string    `json:"head"` // of the trunk; empty until that exists
	Public  bool      `json:"public"`
	Role    string    `json:"role"` // what the caller may do
	URL     string    `json:"url"`
	Created time.Time `json:"created"`

	Description string `json:"description"`
	Following

	MissingLFS int `json:"missing_lfs,omitempty"` // only from `repo import`: Git LFS objects that the other host did not have
}

// RepoList is the input of `repo list`.
type RepoList struct {
	Match string `json:"match" flag:"match" value:"TEXT" help:"list only those whose name or description holds this"`
	Page
}

// RepoDetail is the output of `repo show`.
type RepoDetail struct {
	Repo
	Entries int     `json:"entries"` // in the ledger
	Grants  []Grant `json:"grants"`  // shown to maintainers
	Sync
}

// Grant is an actor's role on a repository.
type Grant struct {
	Actor string `json:"actor"`
	Role  string `json:"role"`
	// Effective is less than Role for an agent whose owner has less.
	Effective string `json:"effective"`
	// Note says who gains by a grant to a repository, whose Actor is repo:NAME.
	Note string `json:"note,omitempty"`
}

// Signers is an allowed_signers file.
type Signers struct {
	AllowedSigners string `json:"allowed_signers"`
}

// Entry is one transaction in a ledger.
type Entry struct {
	Seq     int           `json:"seq"`
	ID      string        `json:"id"`
	Time    time.Time     `json:"time"`
	Actor   string        `json:"actor"`
	Owner   string        `json:"owner,omitempty"`
	Key     string        `json:"key,omitempty"`
	Run     string        `json:"run,omitempty"`
	Kind    string        `json:"kind"`
	Push    string        `json:"push,omitempty"`
	Updates []refs.Update `json:"updates"`
	Text    string        `json:"text"` // what the actor did, in words that follow their name
}

// RepoCreate is the input of `repo create`.
type RepoCreate struct {
	Name   string `json:"name" arg:"NAME" help:"one or two segments, such as demo or team/demo"`
	Trunk  string `json:"trunk" flag:"trunk" value:"BRANCH" help:"the default branch; the first push chooses if you do not"`
	Public bool   `json:"public" flag:"public" help:"let everyone read it"`
}

// RepoShow is the input of `repo show`.
type RepoShow struct {
	InRepo
	Brief bool `json:"brief" flag:"brief" help:"leave out the grants"`
}

// RepoEdit is the input of `repo edit`. What is left out stays as it is.
type RepoEdit struct {
	InRepo
	Name        *string `json:"name" flag:"name" value:"NEW" help:"its new name; the old one leads to it until that is reused"`
	Description *string `json:"description" flag:"description" value:"TEXT" words:"true" help:"one line; an empty one removes it"`
	Public      bool    `json:"public" flag:"public" help:"let everyone read it, with its Places, runs and memory"`
	Private     bool    `json:"private" flag:"private" help:"let only those with a role read it"`
}

// RepoDelete is the input of `repo delete`.
type RepoDelete struct {
	InRepo
	Yes bool `json:"yes" flag:"yes" help:"confirm that its history and Places are to go for good"`
}

// RepoRevoke is the input of `repo revoke`.
type RepoRevoke struct {
	InRepo
	Actor string `json:"actor" arg:"ACTOR" help:"a human, an agent, or repo:OTHER for the runs and checks of another repository"`
}

// RepoGrant is the input of `repo grant`.
type RepoGrant struct {
	RepoRevoke
	Role string `json:"role" arg:"ROLE" enum:"reader,writer,maintainer" help:"an agent has at most writer, and a repository only reader"`
}

// RepoLog is the input of `repo log`.
type RepoLog struct {
	InRepo
	Kind  string `json:"kind" flag:"kind" value:"KIND" help:"only entries of this kind, such as push or promote"`
	Actor string `json:"actor" flag:"actor" value:"ACTOR" help:"only those of this actor, or of their agents"`
	Match string `json:"match" flag:"match" value:"TEXT" help:"only those whose text or refs have this, such as a branch's name"`
	Page
}
