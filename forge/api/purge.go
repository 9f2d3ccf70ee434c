package api

import "github.com/bailey-forge/bailey/refs"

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
