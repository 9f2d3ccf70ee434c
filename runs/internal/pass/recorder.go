package pass

import (
	"cmp"
	"context"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/sandbox"
)

const maxSteps = 10_000

// recorder writes the records of one pass. The pass and its parts share it.
type recorder struct {
	env    *Env
	chain  *journal.Chain
	run    journal.Run // as it began
	signer refs.Signer
	job    *job.Job // nil until the pass has begun
	log    *Log
	stop   context.CancelCauseFunc // ends the command

	provider gateway.Provider // as the pass began
	gateway  *gateway.Gateway // nil without a model

	// Guarded by the chain's lock.
	occurrences  map[journal.StepKey]int
	writing      map[journal.StepKey]bool // writes that are under way, and so are owed room among the steps
	doing        journal.StepKey
	withoutLog   bool // the repository has no room for the log
	advanced     bool // it has executed a step, and so is past its replay
	began, ended time.Time
}

func (rec *recorder) setTime(t *time.Time) {
	rec.chain.Lock()
	defer rec.chain.Unlock()
	*t = time.Now()
}

// describe adds to a locked run what the pass has done to it.
func (rec *recorder) describe(run *journal.Run) {
	run.State, run.Base, run.Started, run.WakesAt, run.WaitingFor = journal.Running, rec.run.Base, rec.run.Started, time.Time{}, ""
	if run.Question = ""; !rec.began.IsZero() {
		run.Usage.Awake = rec.run.Usage.Awake + cmp.Or(rec.ended, time.Now()).Sub(rec.began)
	}
	if rec.gateway != nil {
		run.Usage.Tokens = rec.gateway.Spent()
	}
	run.Visits, run.Images, run.Node = rec.job.Proxy.Visits(), rec.run.Images, rec.run.Node
	for i, visit := range run.Visits {
		run.Visits[i].Host = rec.env.Jailer.Mask(visit.Host)
	}
}

// record writes the next record, with the log so far. fill may add to it, with objects of its own.
// The files stay as they were if c is nil.
func (rec *recorder) record(ctx context.Context, kind string, c *capture, fill func(*journal.Record, *refs.Quarantine) error) (journal.Record, error) {
	rec.chain.Lock()
	defer rec.chain.Unlock()
	r := rec.chain.Next(kind, rec.run.Actor)
	if c == nil {
		if rec.job != nil && r.Run.Base != rec.run.Base { // the Place moved while the run was queued
			r.Files, r.Head = rec.treeOf(rec.run.Base), rec.run.Base
		}
		c = rec.captureOf(r)
		defer c.objects.Close()
	}
	r.Files, r.Head = c.Files, c.Head
	if rec.job != nil {
		rec.describe(&r.Run)
	}
	if rec.job != nil && !rec.withoutLog {
		if err := rec.log.store(c.objects, &r); err != nil {
			return r, err
		}
	}
	if err := fill(&r, c.objects); err != nil {
		return r, err
	}
	if err := c.AdmitLFS(); err != nil {
		return r, err
	}
	err := rec.chain.Append(ctx, rec.signer, c.objects, r)
	return rec.chain.Last, err
}

// count gives a key its occurrence. The chain must be locked.
func (rec *recorder) count(key journal.StepKey) journal.StepKey {
	rec.occurrences[key]++
	key.Occurrence = rec.occurrences[key]
	return key
}

// roomFor is asked before a step is taken, since one that cannot be recorded would be taken again. The chain must be locked.
func (rec *recorder) roomFor(key journal.StepKey) error {
	steps := rec.chain.Last.Run.Steps
	for other := range rec.writing {
		if _, counted := rec.chain.Replay.Step(other); !counted && other != key {
			steps++
		}
	}
	if _, known := rec.chain.Replay.Step(key); known || steps < maxSteps {
		return nil
	}
	return failure{fault.New(fault.Limit, "the run hit the limit of %d steps", maxSteps).Hint("do more in each step, or split the work into runs")}
}

// treeOf is for commits that the pass has already read.
func (rec *recorder) treeOf(commit object.ID) object.ID {
	tree, _ := object.TreeOf(rec.job.Objects, commit)
	return tree
}

// captureOf has a record's files, and nothing new.
func (rec *recorder) captureOf(r journal.Record) *capture {
	return &capture{Snapshot: clone.Snapshot{State: clone.State{Head: r.Head, Files: r.Files}}, objects: rec.env.Git.NewQuarantine()}
}

func (rec *recorder) outputLimit() error {
	return overLimit{sandbox.LimitOutput, rec.env.Jobs.Limits.Explain(sandbox.LimitOutput)}
}
