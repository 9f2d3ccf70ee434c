package job

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/wait"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/lfsfilter"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

// The pauses of [Job.Await] grow with the time that it has waited, from the shortest to the longest.
const shortestPause, longestPause = 5 * time.Millisecond, 100 * time.Millisecond

// Attach connects to a port, or to a new shell, in the sandbox of the job's command.
func (j *Job) Attach(ctx context.Context, port uint16) (net.Conn, error) {
	return j.worker.Attach(ctx, port)
}

// Await is [Job.Attach] for a command that may still be starting. It tries until ctx ends.
func (j *Job) Await(ctx context.Context, port uint16) (net.Conn, error) {
	for began := time.Now(); ; {
		conn, err := j.Attach(ctx, port)
		if !errors.Is(err, sandbox.ErrNoAnswer) {
			return conn, err
		}
		if err := wait.Sleep(ctx, min(shortestPause+time.Since(began)/20, longestPause)); err != nil {
			return nil, err
		}
	}
}

// OpenCopy checks out a run's files as a record has them, in a workspace that goes with the job.
func (j *Job) OpenCopy(ctx context.Context, r journal.Record, user string) error {
	base, err := object.TreeOf(j.Objects, r.Run.Base)
	if err != nil {
		return err
	}
	state := clone.State{Head: r.Head, On: r.Run.Place, Branch: r.Head, Files: r.Files}
	state.Named = []object.ID{r.ID} // so that a node fetches the files as changes to what it has
	return j.Open(ctx, Workspace{State: state, Name: r.Run.Place, User: user, Hook: base, Inputs: base})
}

// OpenPreview checks out a Place's head, in a workspace that is kept under a name for as long as that is the head.
// As for a check, the set-up hook is the trunk's, with the head's inputs.
func (j *Job) OpenPreview(ctx context.Context, workspace, place string, head object.ID) error {
	if port := j.environment.Preview.Port; port == egress.Port || port == lfsfilter.OriginPort {
		return fault.New(fault.Invalid, "the preview cannot have port %d, which the forge uses in each sandbox", port).Hint("choose another in %s", policy.Path)
	}
	w, err := j.asTrunk(head)
	if err != nil {
		return err
	}
	w.PlaceID, w.Revision, w.On, w.Name = workspace, head.String(), place, place
	if w.Hook, err = object.TreeOf(j.Objects, j.At.TrunkTip()); err != nil {
		return err
	}
	return j.Open(ctx, w)
}
