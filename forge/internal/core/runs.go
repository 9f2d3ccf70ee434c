package core

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/sandbox"
)

// maxRunFile is the most that an operation reads of a file in a run's workspace.
const maxRunFile = 16 << 20

// RunConfig is what a forge gives its runs. The Core fills in the fields that lead back to itself.
type RunConfig struct {
	runs.Config
	// Serve runs a command line.
	Serve func(context.Context, Credential, []string, command.Stdio) (exit int)
}

// RunScope is the run through which an actor calls.
type RunScope struct {
	ID, Place, PlaceID string

	repo string // its folder, which no later repository of the same name has
}

type forgeRuns struct{ runner *runs.Runner }

type repoRuns struct {
	Runs    *runs.Manager
	runsDir string
}

func (c *Core) runsPath(repoDir string) string { return filepath.Join(c.Dir, "runs", repoDir) }

func (c *Core) startRuns(context.Context) error {
	for _, folder := range c.Runs.Mounts {
		if _, err := os.Stat(folder); err != nil {
			return fault.New(fault.Invalid, "cannot use --mount: %v", err).Hint("give a folder that exists, and that the server's user may read")
		}
	}
	config := c.Runs.Config
	config.Executor, config.Hide, config.Log, config.Announce, config.Provider = sandbox.Native{}, []string{c.Dir}, c.Log, c.Announce, c.provider
	config.Dir, config.Objects = c.runsPath(""), func(dir string) string { return refs.ObjectsIn(c.repoPath(dir)) }
	config.ParseDuration = func(s string) (time.Duration, error) {
		d, err := command.ParseDuration(s)
		return time.Duration(d), err
	}
	c.runner = runs.NewRunner(config)
	return nil
}

// ResumeRuns continues the runs that had not finished when the forge last stopped.
func (c *Core) ResumeRuns(context.Context) {
	c.runner.Begin()
	c.runner.Go(func(ctx context.Context) {
		folders, _ := os.ReadDir(c.runsPath("")) // there is none until the first run
		known, err := c.Accounts.Repos.Repos(ctx)
		for _, folder := range folders {
			at := slices.IndexFunc(known, func(r accounts.Repo) bool { return r.Dir == folder.Name() })
			if at >= 0 && runs.MayHaveActive(c.runsPath(folder.Name())) {
				c.setGoing(known[at], "runs")
			}
		}
		if err != nil && ctx.Err() == nil {
			c.Log.Error("some runs cannot resume", "error", err)
		}
	})
}

// InterruptRuns stops every run until the next start, and ends the calls that wait for one.
func (c *Core) InterruptRuns() {
	if c.runner != nil {
		c.runner.Stop()
	}
}

func (c *Core) openRuns(r *Repo) (err error) {
	r.runsDir = c.runsPath(r.Dir)
	r.Runs, err = c.runner.Open(runs.Repository{
		Name: r.Name, ID: r.Dir, Origin: c.originOf(r), Git: r.Git, Jailer: r.Jailer, Places: r.Places,
		Directory: c.directory(r),
		Enter: func(ctx context.Context, run runs.Run) (context.Context, runs.Session, error) {
			return c.enterRun(ctx, r, run)
		},
	})
	return err
}

func (r *Repo) closeRuns() {
	if r.Runs != nil {
		r.Runs.Close()
	}
	if r.deleted {
		_ = sandbox.RemoveAll(r.runsDir) // it is only a cache
	}
}

func (c *Core) runCredential(r *Repo, run runs.Run) Credential {
	scope := &RunScope{ID: run.ID, Place: run.Place, PlaceID: run.PlaceID, repo: r.Dir}
	return func(ctx context.Context) (Identity, error) {
		account, err := c.Accounts.Actors.Actor(ctx, run.Actor.Name)
		return Identity{Account: account, Run: scope}, err
	}
}

// enterRun makes a pass one long call, which ends like any other when its actor loses a right.
func (c *Core) enterRun(ctx context.Context, r *Repo, run runs.Run) (context.Context, runs.Session, error) {
	credential := c.runCredential(r, run)
	ctx, call, err := c.Begin(ctx, credential)
	if err != nil {
		return nil, runs.Session{}, err
	}
	ctx, cancel := call.UntilExpiry(ctx)
	return ctx, runs.Session{
		Serve: func(ctx context.Context, words []string, stdin io.Reader, stdout, stderr io.Writer) int {
			return c.Runs.Serve(ctx, credential, words, command.Stdio{In: stdin, Out: stdout, Err: stderr})
		},
		End: func() {
			cancel()
			call.End()
		},
	}, call.Authorize(ctx, Need{Permission: access.Write, Repo: r.Name})
}

// scopeOf finds the run that once acted for someone, as in a push that was held.
func (r *Repo) scopeOf(id string) *RunScope {
	if id == "" {
		return nil
	}
	// One that cannot be read is still a run, and has no Place.
	last, _ := runs.ReadRecord(r.Git, r.Git.Snapshot().Get(runs.RefPrefix+id))
	return &RunScope{ID: id, Place: last.Run.Place, PlaceID: last.Run.PlaceID, repo: r.Dir}
}

// confine keeps what a run changes to its own Place.
func (s *RunScope) confine(need Need) error {
	if s == nil || need.Permission != access.Write || need.Place == "" || need.Place == s.Place || need.Place == s.PlaceID {
		return nil
	}
	return fault.New(fault.Denied, "permission denied: a run changes no Place but its own, %s", s.Place).Hint("do this from outside the run")
}

// RunFile reads a file from the workspace of the run that calls.
func (c *Call) RunFile(path string) ([]byte, error) {
	return c.Repo.Runs.File(c.Actor().Run, path, maxRunFile)
}
