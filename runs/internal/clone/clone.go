// Package clone checks out, snapshots and restores a workspace with stock git, from inside a sandbox.
//
// A worker starts `bailey git-workspace` in a sandbox of its own, with one [Request] on standard input. Whatever
// hooks, filters or config a command has planted in the workspace can then reach no more than the command could.
// For the same reason, the forge trusts nothing that this package answers.
package clone

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/bailey-forge/bailey/refs/object/oid"
)

// Command is the word that makes the program serve a [Request].
const Command = "git-workspace"

// What a sandbox shows read-only, beside the workspace.
const (
	ObjectsPath   = "/objects"     // the repository's objects, which the clone borrows
	SetupPath     = "/setup/files" // what the set-up hook left in its workspace
	SetupHomePath = "/setup/home"  // and in its home
)

// Request is one thing to do to the workspace. Exactly one of its pointers is set.
type Request struct {
	Config

	Checkout *Checkout        `json:",omitempty"`
	Restore  *Restore         `json:",omitempty"`
	Snapshot *SnapshotOptions `json:",omitempty"`
	Fetch    *Fetch           `json:",omitempty"`
	Read     *Read            `json:",omitempty"`
	// Strip removes the checkout and .git, and leaves what the set-up hook has made. It prints [MissingLFS].
	Strip *struct{} `json:",omitempty"`
}

// Config is what .git/config says.
type Config struct {
	Origin        string // a URL that works inside the sandbox
	Trunk, Branch string
	Name, Email   string
}

// Checkout makes a new .git, and brings the files to a state by the least work.
type Checkout struct {
	Restore
	Refs      []byte // in the format of packed-refs
	CopySetup bool   // the workspace is new
	Clean     bool   // the state is that of a fresh clone on its branch
}

// Restore brings the files and git to a state. Ignored files stay.
type Restore struct {
	State
	Pack []byte // the objects that neither the repository nor the workspace has
}

// Read writes the start of a plain file.
type Read struct {
	Path  string
	Limit int64
}

// State is a workspace at one moment.
type State struct {
	Head    oid.ID
	On      string   // the branch that HEAD is on, if any
	Branch  oid.ID   // the tip of [Config.Branch], or zero if that was deleted
	Files   oid.ID   // the tree that `git add --all` would make
	Index   oid.ID   // the tree that is staged, or zero if it is that of Head
	Folders []string // empty ones, which a tree cannot hold
	Git     GitFiles
	Named   []oid.ID // the commits and blobs that Git names
}

// This runs before the program's other packages initialise, which would take longer than most requests do.
// Packages initialise in the order of their paths once their imports have, so this one imports only package oid
// and the standard library, and of that nothing that comes late, such as regexp or net.
func init() {
	if len(os.Args) != 2 || os.Args[1] != Command {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve() error {
	// Anywhere else, a checkout would wipe somebody's work.
	if _, err := os.Stat(ObjectsPath); err != nil {
		return fmt.Errorf("%s is the forge's own command", Command)
	}
	var r Request
	if err := json.NewDecoder(os.Stdin).Decode(&r); err != nil {
		return err
	}
	switch {
	case r.Checkout != nil:
		return r.checkout(*r.Checkout)
	case r.Restore != nil:
		return r.restore(*r.Restore)
	case r.Snapshot != nil:
		return r.snapshot(*r.Snapshot, os.Stdout)
	case r.Fetch != nil:
		return r.fetch(*r.Fetch)
	case r.Read != nil:
		return r.Read.copyTo(os.Stdout)
	}
	return strip(os.Stdout)
}
