package pass

import (
	"cmp"
	"context"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// workspace is the forge's view of a run's files: what the latest step left, and what has changed since.
type workspace struct {
	*recorder
	opened  bool // the job has its workspace
	discard bool // and the worker must not keep it

	// busy is held by the step that is under way, to which the rest belongs.
	busy     chan struct{}
	cursor   cursor
	newest   int  // the count of steps in the latest record that the workspace has seen
	diverged bool // a step was replayed on other files than it was recorded on
}

func (w *workspace) open(ctx context.Context) (err error) {
	if w.cursor, err = w.cursorAt(ctx, cmp.Or(w.run.From, w.run.Base)); err != nil {
		return err
	}
	base := w.treeOf(w.run.Base)
	place, err := w.env.OpenPlace(w.run)
	if err != nil {
		return err
	}
	kept := w.run.PlaceID
	w.job.Purpose = job.Purpose{Name: "the run " + w.run.ID, Uses: []secret.Use{secret.Runs}, Places: []places.Place{place}}
	if w.run.Protected { // no other run's files may reach it, and its own reach no other
		kept, w.job.Purpose.Uses = "", []secret.Use{secret.Runs, secret.Protected}
	}
	err = w.job.Open(ctx, job.Workspace{State: w.cursor.State, PlaceID: kept, Name: w.run.Place, User: w.run.Actor.Name, Hook: base, Inputs: base,
		Source: artifact.Source{Run: w.run.ID, Place: w.run.PlaceID}})
	w.opened = err == nil
	return err
}

// captureStep returns the files that may be kept, and the findings about the others.
func (w *workspace) captureStep(ctx context.Context) (files *capture, findings []jailer.Finding, err error) {
	if files, err = w.capture(ctx, false); err != nil {
		return nil, nil, err
	}
	findings = files.Findings
	if err := w.undo(ctx, files); err != nil {
		files.objects.Close()
		return nil, nil, err
	}
	return files, findings, nil
}

// recordStep makes a step durable. Without files it leaves them, and the cursor, as they were. out may be nil.
func (w *workspace) recordStep(ctx context.Context, step *journal.Step, files *capture, out *stepOutput) (journal.Record, error) {
	if files != nil {
		step.Before, step.Folders, step.Git, step.Conflicts = w.cursor.commit, files.Folders, files.git, files.conflicts
		step.Changed, step.MovedHead = files.Files != w.cursor.Files, files.Head != w.cursor.Head
		if files.On != w.run.Place {
			step.On, step.LeftBranch = files.On, files.Branch
		}
	}
	r, err := w.record(ctx, journal.KindStep, files, func(r *journal.Record, objects *refs.Quarantine) error {
		if err := w.roomFor(step.StepKey); err != nil { // which a write inside the step may have taken
			return err
		}
		if _, known := w.chain.Replay.Step(step.StepKey); !known {
			r.Run.Steps++
		}
		if step.Turn != nil {
			r.Run.Usage.OutageSleeps = 0
		}
		r.Step = step
		return out.store(objects, step)
	})
	if files != nil && err == nil {
		w.cursor, w.newest, w.diverged = cursor{files.State, r.ID, files.git, files.conflicts}, r.Run.Steps, false
	}
	return r, err
}
