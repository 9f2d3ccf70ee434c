// Package sandbox runs a command in isolation. It knows nothing of git.
//
// A [Spec] lists all that the command may touch, and an [Executor] gives it that and no more:
//
//	executor := sandbox.Native{}
//	err := executor.Own(checkout)
//	result, err := sandbox.Run(ctx, executor, sandbox.Spec{
//		Command:   []string{"make", "test"},
//		Workspace: checkout,
//		Stdout:    log,
//		Stderr:    log,
//	})
//
// A sandbox has no network but its own loopback. Its only ways out are the listeners that the Spec
// asks for, which are made inside and served outside; package egress serves a proxy on one.
//
// The first process of a sandbox is the calling program, started again. Importing this package is
// all that this takes, in a test binary too: that process never reaches main.
package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"path"
	"time"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// Paths inside every sandbox.
const (
	WorkspacePath = wire.WorkspacePath // where the command starts
	SocketPath    = wire.SocketPath    // see [Spec.Socket]
	BinaryPath    = wire.BinaryPath    // the calling program, first on PATH
)

const homePath = wire.HomePath

// An Executor makes sandboxes. It refuses rather than give less isolation.
type Executor interface {
	// Probe returns nil if sandboxes work here, or else an error that names the fix.
	Probe(ctx context.Context) error

	// Own lets sandboxes write to path and all below it. Call it on a workspace or a
	// home after putting files there. It follows no link.
	Own(path string) error

	// Start returns once the command runs, or waits for its sidecars. The sandbox ends when the command exits, a limit is
	// hit, ctx ends or the calling process dies, and no process in it survives that.
	Start(ctx context.Context, spec Spec) (Process, error)
}

// ErrNoAnswer means that nothing in a sandbox takes a connection, or that its command is not running.
var ErrNoAnswer = errors.New("nothing in the sandbox answers")

// A Process is a running sandbox.
type Process interface {
	// Freeze pauses every process inside, so that files hold still for a snapshot. It is no security boundary:
	// a hostile command can wake itself. Calls do not nest, and the time limit keeps counting.
	Freeze() error

	// Thaw undoes Freeze. Both do nothing to a sandbox that has ended.
	Thaw() error

	// Enter starts a [Spec.Guest], and returns the other end of its standard input and output.
	// Dial connects to a TCP port on the sandbox's loopback. What answers either is untrusted.
	Enter() (net.Conn, error)
	Dial(port uint16) (net.Conn, error)

	// Wait returns when every process of the command is gone, all output is written and every Service has
	// returned. A command that fails is a Result, not an error. If the context ended the
	// sandbox, the error is its cause.
	Wait() (Result, error)
}

// A Spec describes one sandbox.
type Spec struct {
	// Command is the program, looked up on the sandbox's PATH, and its arguments.
	Command []string

	// Guest is a program, by its full path, and its arguments. Each [Process.Enter] starts it beside the
	// command, under the same restrictions and limits.
	Guest []string

	// Env holds NAME=value pairs that add to or replace PATH, HOME, USER, LOGNAME and LANG.
	// Nothing comes from the caller's own environment.
	Env []string

	// Workspace is the host folder that appears, writable, at [WorkspacePath]. Without it that
	// folder is empty and read-only.
	Workspace string

	// Home is the host folder that appears at $HOME. Without it the home starts empty and
	// lives in memory.
	Home string

	// Image gives the root, read-only, in place of the host's system folders. Those and the
	// Toolchains then appear below [HostPath], and are not on PATH.
	Image *Image

	// Borrowed lists programs in the host's system folders, the Toolchains or the Mounts below [HostPath], by their
	// host paths. In an Image, each works at its [BorrowedPath], whatever libraries the image has. That folder is last on PATH.
	Borrowed []string

	// Sidecars start first, and the command waits until each is ready. One that fails ends the
	// sandbox with a fault, after the end of its output has gone to Stderr.
	Sidecars []Sidecar

	// HostNames lead to 127.0.0.1, as localhost does, for the command and its Sidecars.
	HostNames []string

	// Toolchains are host folders that appear read-only at their own paths. Their bin folders
	// join PATH, in this order, ahead of the system's.
	Toolchains []string

	// Mounts are other host files and folders to show.
	Mounts []Mount

	// Hide lists host paths that look empty even where a system folder, toolchain or mount holds
	// them. A Workspace, Home or Mount from below such a path still appears.
	Hide []string

	// Stdin may be nil. Wait does not wait for a Read of it to return.
	Stdin io.Reader

	// Stdout and Stderr may be nil. One writer for both keeps their order. An error from either
	// ends the sandbox.
	Stdout, Stderr io.Writer

	// Socket serves the Unix socket at [SocketPath]. Without it there is none.
	Socket Service

	// Ports serves TCP ports on the sandbox's 127.0.0.1.
	Ports map[uint16]Service

	Limits Limits
}

// An Image is a root file system on the host. Nothing in it is trusted, and no sandbox changes it.
// One without /bin/sh borrows the host's.
type Image struct {
	Root string   // a folder whose files belong to sandboxes, as after [Executor.Own]
	Env  []string // NAME=value pairs, which give way to the Spec's
}

// HostPath is where a sandbox with an [Image] has the host's system folders.
const HostPath = "/run/host"

const borrowedPath = wire.RuntimePath + "/borrowed"

// BorrowedPath is where one of [Spec.Borrowed] can be executed.
func BorrowedPath(program string) string { return path.Join(borrowedPath, path.Base(program)) }

// A Sidecar is a program that runs beside a sandbox's command, on its loopback and within its limits.
// It has processes and temporary folders of its own, and its changes to an image last in memory until it ends.
type Sidecar struct {
	Name    string
	Command []string
	Env     []string

	// Image is its own root, in which it sees nothing else of the Spec. Without one it has the command's files and variables.
	Image *Image
	Dir   string // where it starts, if not in the workspace

	// It is ready once Ready, a shell line, succeeds beside it. With Listens, it must first listen on a TCP port.
	Ready   string
	Listens bool
	Timeout time.Duration // for getting ready
}

// A Mount shows a host file or folder, read-only. It may not lie within a writable host folder, where
// an earlier command could have left a link in its way.
type Mount struct {
	Host   string
	Inside string

	writable bool // only the workspace and the home are
}

// A Service accepts connections from inside a sandbox, on a goroutine of its own. The listener is
// closed when the sandbox ends, and the Service must then return. What connects is untrusted.
// Past 256 open connections, others wait their turn.
type Service func(net.Listener)

// A Result tells how a command ended.
type Result struct {
	// ExitCode is the command's status, or 128 plus the signal that killed it, as in a shell.
	// It is never 0 when a limit was hit.
	ExitCode int

	// Limit is the limit that was hit, if any. Message then names it and its value, for the user.
	Limit   Limit
	Message string
}

// Run starts a sandbox and waits for it.
func Run(ctx context.Context, executor Executor, spec Spec) (Result, error) {
	process, err := executor.Start(ctx, spec)
	if err != nil {
		return Result{}, err
	}
	return process.Wait()
}
