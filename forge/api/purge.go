package api

import (
	"github.com/bailey-forge/bailey/refs"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on history that must be erased.
var (
	RepoPurgeOp = Op[RepoPurge, Purged]{Name: "repo purge", Needs: access.Maintain,
		Summary: "Erase a secret, a file or an episode from all of history",
		Details: "Without --yes it only says what would be rewritten. Clones, mirrors and backups keep their copies, so replace a secret too."}
)

// RepoPurge is the input of `repo purge`, which takes one of Episode, Secret and Blob.
type RepoPurge struct {
	InRepo
	Episode string `json:"episode" flag:"episode" value:"ID" help:"erase this episode"`
	Secret  string `json:"secret" flag:"secret" value:"-" secret:"true" help:"erase a text wherever it stands; - reads it from standard input"`
	Blob    string `json:"blob" flag:"blob" value:"HASH" help:"erase a file's whole content, as named by git rev-parse REV:PATH"`
	Yes     bool   `json:"yes" flag:"yes" help:"confirm that history is to be rewritten for good"`
}

// Purged is the ledger entry that records a purge.
type Purged struct {
	Seq     int           `json:"seq"`
	Updates []refs.Update `json:"updates"`
}
