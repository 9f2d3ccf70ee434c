package runs

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/runs/internal/pass"
	"github.com/bailey-forge/bailey/sandbox"
)

// UseCluster sends all jobs to other machines or, with nil, none. Call it once, before any repository is opened.
func (r *Runner) UseCluster(settings *cluster.Settings) error {
	c := r.config
	if settings == nil {
		if err := cluster.Leave(c.Dir); err != nil {
			c.Log.Warn("doctor may go on checking a cluster that the forge has left", "error", err)
		}
		return nil
	}
	hidden, err := absolute(c.Hide)
	if err != nil {
		return err
	}
	mounts, err := absolute(c.Mounts)
	if err != nil {
		return err
	}
	r.config.Worker = onlyOnNodes{}
	r.slots.Resize(0)
	r.cluster, err = cluster.New(cluster.Config{
		Settings: *settings, Dir: c.Dir, Memory: cmp.Or(c.Limits.Memory, sandbox.DefaultLimits().Memory), Mounts: mounts, Hide: hidden, Log: c.Log,
		Lost: lostWorker{}, Resize: r.slots.Resize, Announce: r.announce,
		InLine: func() int {
			waiting, _ := r.slots.Count()
			return waiting
		},
	})
	return err
}

// absolute is for paths that a worker gets, since that has another working folder.
func absolute(paths []string) (_ []string, err error) {
	paths = slices.Clone(paths)
	for i := range paths {
		if paths[i], err = filepath.Abs(paths[i]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// lostWorker ends a job whose node is gone. A run then goes on as after a crash, and the user of a shell or a preview is told.
type lostWorker struct{}

var errLostWorker = fault.New(fault.Conflict, "the forge has lost the node of the cluster that had the sandbox").Hint("try again")

func (lostWorker) Error() string { return errLostWorker.Error() }

func (lostWorker) Unwrap() []error { return []error{errLostWorker, pass.ErrInterrupted} }

// onlyOnNodes keeps a job that was opened without a placement from executing on the forge's machine.
type onlyOnNodes struct{}

func (onlyOnNodes) Connect() (io.ReadWriteCloser, error) {
	return nil, errors.New("the job has no worker on the cluster")
}

// Cluster is nil if jobs execute on this machine.
func (r *Runner) Cluster() *cluster.Cluster { return r.cluster }

// WhyWaiting says what keeps the cluster from placing jobs, if anything does.
func (r *Runner) WhyWaiting() string {
	if r.cluster == nil {
		return ""
	}
	return r.cluster.WhyWaiting()
}

// Load counts the jobs that wait for a slot or a node, those that have one, and those that there is room for.
func (r *Runner) Load() (waiting, placed, room int) {
	waiting, placed = r.slots.Count()
	if r.cluster != nil {
		waiting, placed = waiting+r.cluster.Unplaced(), r.cluster.Placed()
	}
	return waiting, placed, r.slots.Size()
}

// forgetOnNodes outdates what nodes keep of the repository that has this folder.
func (r *Runner) forgetOnNodes(dir string) {
	if err := cluster.Outdate(dir); err != nil {
		r.config.Log.Error("the cluster's nodes keep their copies of a repository", "error", err)
	}
	if r.cluster != nil {
		r.cluster.EraseOutdated()
	}
}
