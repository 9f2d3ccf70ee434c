package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/internal/wait"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/runs/internal/shell"
	"github.com/bailey-forge/bailey/runs/internal/slots"
	"github.com/bailey-forge/bailey/runs/internal/worker"
	"github.com/bailey-forge/bailey/sandbox"
)

// shellPoll is how often a shell looks whether its run's sandbox is there yet.
const shellPoll = 50 * time.Millisecond

type (
	// ShellSession is a command for a run's sandbox, and its user's streams.
	ShellSession = shell.Session
	// Terminal describes the user's.
	Terminal = shell.Terminal
)

// Shell is a request for a shell.
type Shell struct {
	ShellSession
	Run, User string
	// Notices gets what the forge has to say meanwhile, and the output of a copy's set-up.
	Notices io.Writer
	// Begin is called before anything is executed for the user, and may refuse. inCopy says that the run sleeps or has ended.
	Begin func(inCopy bool) error
}

// Open executes the command in a run's sandbox, once that is there. For a run that sleeps or has ended,
// it makes a sandbox with a copy of the run's files, and removes that afterwards.
func (s Shell) Open(ctx context.Context, m *Manager) (exit int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(m.ctx, func() { cancel(context.Cause(m.ctx)) })()
	for late := time.After(notice.Patience); ; {
		v, live, err := sandboxOf(m, s.Run)
		if err != nil {
			return 0, err
		}
		if err := RefuseProtected(v.Run, "takes no shell"); err != nil {
			return 0, err
		}
		if v.Run.State.Finished() || v.Run.State == Sleeping {
			return s.inCopy(ctx, m, v.Record)
		}
		if live != nil {
			if conn, err := live.Attach(ctx, worker.Shell); err == nil { // or else the command has yet to start, or has just ended
				return s.inRun(ctx, conn, m.repo.Name)
			}
		}
		select {
		case <-time.After(shellPoll):
		case <-late:
			fmt.Fprintf(s.Notices, "bailey: the run is %s, and the shell waits for its sandbox\n", v.Run.State)
			if !v.Run.Reason.IsZero() {
				fmt.Fprintln(s.Notices, "bailey:", v.Run.Reason.For(m.repo.Name))
			}
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

// sandboxOf also returns a run's job, if its command is running.
func sandboxOf(m *Manager, id string) (View, *job.Job, error) {
	if a := m.find(id); a != nil {
		a.Lock()
		defer a.Unlock()
		if !a.gone && a.pass != nil {
			return a.view(), a.pass.Workspace(), nil
		} else if !a.gone {
			return a.view(), nil, nil
		}
	}
	last, err := m.repo.Latest(id)
	if peer := refs.PeerOf(last.Run.Actor.Name); peer != "" && !last.Run.State.Finished() {
		err = fault.New(fault.Conflict, "the run %s executes on the forge %s", id, peer).Hint("send this command there")
	}
	return View{Record: last}, nil, err
}

func (s Shell) inRun(ctx context.Context, conn io.ReadWriteCloser, repo string) (exit int, err error) {
	if err := s.Begin(false); err != nil {
		conn.Close()
		return 0, err
	}
	if exit, err = s.Converse(ctx, conn); errors.Is(err, shell.ErrLost) {
		err = fault.New(fault.Conflict, "the run has ended or gone to sleep, and the shell with it").Hint("`run shell %s %s` now opens a copy of its files", repo, s.Run)
	}
	return exit, err
}

func (s Shell) inCopy(ctx context.Context, m *Manager, last Record) (exit int, err error) {
	if err := m.runner.probe(ctx); err != nil {
		return 0, err
	}
	if err := s.Begin(true); err != nil {
		return 0, err
	}
	stopTelling := notice.WhileWaiting(s.Notices, func() string { return cmp.Or(m.runner.WhyWaiting(), "the shell waits for a free slot") })
	ctx, release, err := m.runner.acquire(ctx, slots.Run, s.User, cluster.Want{Repo: m.repo.Jobs.RepoID, Place: last.Run.PlaceID, Node: last.Run.Node})
	if stopTelling(); err != nil {
		return 0, err
	}
	defer release()
	objects, log := m.repo.Git.NewQuarantine(), &output.Masker{To: s.Notices, Jailer: m.repo.Jailer}
	defer objects.Close()
	defer log.Flush() // the user may have gone
	j, err := m.repo.Jobs.New(m.repo.Git.Snapshot(), objects, log, nil)
	if err != nil {
		return 0, err
	}
	defer j.Close(true)
	if err := j.OpenCopy(ctx, last, s.User); err != nil {
		return 0, err
	}
	idle := worker.Command{Words: []string{sandbox.BinaryPath, shell.IdleCommand}, Env: []string{"BAILEY_PLACE=" + last.Run.Place}}
	ended := func(result sandbox.Result) error {
		return fault.New(fault.Conflict, "the copy's sandbox has ended: %s", howItEnded(result)).Hint("open a new shell")
	}
	err = whileRunning(ctx, j, idle, ended, func(ctx context.Context) error {
		conn, err := j.Await(ctx, worker.Shell)
		if err != nil {
			return err
		}
		if exit, err = s.Converse(ctx, conn); errors.Is(err, shell.ErrLost) {
			_ = wait.Sleep(ctx, notice.Patience) // for the reason, unless only the shell was killed
			return fault.New(fault.Conflict, "the shell was killed").Hint("open a new one")
		}
		return err
	})
	return exit, err
}

// whileRunning executes a job's command for as long as use lasts. If the command ends first, so does use's
// context, and ended gives the error that takes the place of use's own.
func whileRunning(ctx context.Context, j *job.Job, command worker.Command, ended func(sandbox.Result) error, use func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	over := make(chan struct{})
	go func() {
		defer close(over)
		result, err := j.Run(ctx, command, nil)
		if err == nil {
			err = ended(result)
		}
		stop(err)
	}()
	err := use(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop(nil)
	<-over
	return err
}

func howItEnded(result sandbox.Result) string {
	if result.Message != "" {
		return result.Message
	}
	return fmt.Sprintf("exit status %d", result.ExitCode)
}
