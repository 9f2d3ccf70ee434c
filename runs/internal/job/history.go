package job

import (
	"context"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/worker"
)

// historyOf lists what a node must have of the repository before it can make a job's clones.
func (j *Job) historyOf(ctx context.Context, job worker.Job) (clone.Fetch, error) {
	states := []clone.State{job.Clone.State}
	if job.Setup != nil {
		states = append(states, job.Setup.Clone.State)
	}
	wanted, err := j.storedOf(ctx, j.Objects, states...)
	for _, prefix := range []string{refs.Heads, refs.Tags} {
		for _, id := range j.At.Under(prefix) {
			wanted.Commits = append(wanted.Commits, id)
		}
	}
	return wanted, err
}

// storedOf lists what some states need of the repository, beside the pack of what is new in them.
func (j *Job) storedOf(ctx context.Context, objects *refs.Quarantine, states ...clone.State) (wanted clone.Fetch, err error) {
	// A run's record brings its files as changes to what the node has.
	tips := []object.ID{j.config.Repo.Git.Snapshot().Get(journal.RefPrefix + j.run)}
	for _, s := range states {
		tips = append(append(tips, s.Head, s.Branch, s.Files, s.Index), s.Named...)
	}
	wanted.Commits, wanted.Others, err = objects.Stored(ctx, tips...)
	return wanted, err
}
