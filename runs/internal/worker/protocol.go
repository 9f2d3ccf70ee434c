// Package worker executes jobs: it owns their workspaces, and starts their sandboxes.
//
// The forge and a worker share only one connection for each job. The forge sends a [Job] and requests. The worker answers with
// output and packs, and relays each connection that a sandbox makes to the forge. No host path and no listener
// crosses, so a worker can be a goroutine or another process. [Client] is the forge's end, and [Host] is the worker's.
package worker

import (
	"errors"
	"io"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/image"
	"github.com/bailey-forge/bailey/sandbox"
)

// A Worker takes one job on each connection, and is done with it when the connection closes.
type Worker interface {
	Connect() (io.ReadWriteCloser, error)
}

// Job is one pass of a run, or one check.
type Job struct {
	Repo   string // an ID, under which the worker keeps its caches
	Place  string // the ID of the Place whose workspace to keep; empty for one that goes with the job
	Access string // changes with the repositories that the job may read, and no cache outlasts that
	// Revision, if set, is all that a kept workspace may have held. One that has held another is made again.
	Revision string

	Clone       Clone
	History     clone.Fetch // what a node must have of the repository
	Setup       *Setup
	Environment Environment
	Grant       Grant    // of its commands
	Forges      []string // the starts of URLs that mean this forge, and so lead to origin
	Env         []string
	Ports       []uint16 // on which each of its sandboxes reaches the forge
	Limits      sandbox.Limits
}

// Clone is what a workspace holds at the start.
type Clone struct {
	clone.Config
	clone.Checkout
}

// Setup is a hook whose result the worker caches under a key, and copies into each new workspace.
type Setup struct {
	Name, Key string
	Command   []string
	Clone     Clone
	Grant     Grant
}

// Command is what a job executes in its workspace.
type Command struct {
	Words, Env []string
	Harness    string   // to find on the worker, and show to the sandbox
	Ports      []uint16 // beside the job's; [Socket] may be among them
	Timeout    time.Duration
}

// Socket stands among ports for the socket of the `bailey` command.
const Socket = 0

// A request opens a stream, as one line of JSON. The worker answers in the frames of package inside: data as Stdout,
// the job's log as Stderr, and then Exit, followed by a reply. To cancel a request, the forge closes its side.
type request struct {
	Open  *Job           `json:",omitempty"`
	Run   *Command       `json:",omitempty"`
	Git   *clone.Request `json:",omitempty"`
	Close *closing       `json:",omitempty"`

	Attach *attachment `json:",omitempty"`
}

type closing struct{ Discard bool }

type reply struct {
	Result   sandbox.Result
	Refusal  *fault.Error `json:",omitempty"`
	OfImage  bool         `json:",omitempty"` // the refusal is an [image.Error]
	Failure  string       `json:",omitempty"` // of the worker itself
	DiskFull bool         `json:",omitempty"`
}

func replyOf(result sandbox.Result, err error) reply {
	refusal, refused := errors.AsType[*fault.Error](err)
	switch {
	case err == nil:
		return reply{Result: result}
	case disk.Trouble(err):
		return reply{DiskFull: true}
	case refused:
		return reply{Refusal: refusal, OfImage: errors.As(err, new(image.Error))}
	}
	return reply{Failure: err.Error()}
}

func (r reply) err() error {
	switch {
	case r.DiskFull:
		return disk.ErrFull
	case r.Refusal != nil && r.OfImage:
		return image.Error{Fault: r.Refusal}
	case r.Refusal != nil:
		return r.Refusal
	case r.Failure != "":
		return errors.New(r.Failure)
	}
	return nil
}

// sessionConfig has no timeouts, since a machine that is busy with builds may stall for long.
func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive, config.StreamOpenTimeout, config.ConnectionWriteTimeout, config.LogOutput = false, 0, time.Hour, io.Discard
	return config
}
