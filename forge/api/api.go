// Package api declares each operation, with what it takes and returns.
//
// The JSON keys here are what scripts rely on, so none is ever renamed or dropped. The other tags
// say how an input is written on a command line.
package api

import (
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
)

// Op declares an operation that takes an In and returns an Out. Its handler and the pages that call it
// name this value, so neither compiles with another input or output.
type Op[In, Out any] struct {
	Name string // one or more words: "whoami", "place list"
	// Needs is checked before the handler runs, on the repository, Place or actor that the input names.
	Needs access.Permission
	// Waits marks an operation that may wait long for other work, such as a run. It soon gives up its turn
	// in the caller's queue, because that work may be queued behind it.
	Waits bool
	// Ranking marks a list that is the best few by nature, so that a full one brings no warning.
	Ranking bool
	// Summary is one line for lists of commands. Details are optional paragraphs for the operation's own help.
	Summary, Details string
}

// Duration is a length of time, written like 90s, 2h or 7d.
type Duration = command.Duration

// None is the input of an operation that takes nothing.
type None struct{}

// InRepo names the repository that an operation needs its permission on.
type InRepo struct {
	Repo string `json:"repo" arg:"REPO" help:"the repository"`
}

// RepoName returns the name as it was typed.
func (in InRepo) RepoName() string { return in.Repo }

// InPlace names a Place.
type InPlace struct {
	InRepo
	Place string `json:"place" arg:"PLACE" help:"the Place's name, or its ID"`
}

// PlaceName returns the name or ID as it was typed.
func (in InPlace) PlaceName() string { return in.Place }

// OfActor names the actor that an operation needs its permission on.
type OfActor struct {
	Name string `json:"name" arg:"NAME" help:"the human or agent"`
}

// ActorName returns the name as it was typed.
func (in OfActor) ActorName() string { return in.Name }

// Page selects a part of a list.
type Page struct {
	Limit  int `json:"limit" flag:"limit" value:"N" default:"1000" help:"list at most this many"`
	Offset int `json:"offset" flag:"offset" value:"N" help:"leave out this many from the start"`
}

// Patch is a difference that `git apply` takes.
type Patch struct {
	Patch string `json:"patch"`
}
