package cluster

import (
	"context"
	"io"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/wait"
	"github.com/bailey-forge/bailey/refs/tail"
	"github.com/bailey-forge/bailey/runs/internal/worker"
)

// maxCrashes is how many workers one job may crash before it is given up. A lost node is no crash.
const maxCrashes = 5

// losses counts the workers that a job has lost in a row.
type losses struct {
	all, crashes int
	lastCrash    error
}

// noteOutcome is called when a job gives its worker back.
func (c *Cluster) noteOutcome(job string, lost bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !lost || job == "" {
		delete(c.losses, job)
		return
	}
	if len(c.losses) >= maxRemembered { // of jobs that went on under another name
		clear(c.losses)
	}
	l := c.losses[job]
	l.all++
	c.losses[job] = l
}

// noteCrash follows noteOutcome, once the scheduler knows that the worker's process has failed.
func (c *Cluster) noteCrash(job string, how error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l, ok := c.losses[job]; ok {
		c.losses[job] = losses{l.all, l.crashes + 1, how}
	}
}

func (c *Cluster) lossesOf(job string) losses {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.losses[job]
}

// rest holds back a job that has lost its worker, longer each time. It fails if the job is not to be tried again.
func (c *Cluster) rest(ctx context.Context, job string) error {
	if lost := c.lossesOf(job).all; lost > 0 {
		pause(ctx, lost)
	}
	l := c.lossesOf(job)
	if l.crashes < maxCrashes {
		return nil
	}
	c.noteOutcome(job, false) // so that whoever asks again gets as many tries
	// Of any other kind, it would count against the code that a check was to test.
	return fault.New(fault.Internal, "its worker has crashed %d times in a row; the last was %v", l.crashes, l.lastCrash).
		Hint("ask the forge's admin to look at that node, and at --run-memory; `run retry` or `place check` then tries again")
}

func pause(ctx context.Context, failures int) {
	_ = wait.Sleep(ctx, tail.Backoff(failures, time.Second, longestRetry))
}

// givenUp gives a job a placement that fails to open, so that its owner records that like any other failure to start.
func givenUp(ctx context.Context, why error) context.Context {
	return worker.Placed(ctx, worker.Placement{Worker: noWorker{why}})
}

type noWorker struct{ why error }

func (n noWorker) Connect() (io.ReadWriteCloser, error) { return nil, n.why }
