package pass

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// cursor is what the latest step of a pass left, whether executed or replayed.
type cursor struct {
	clone.State
	commit    object.ID // its record, or the run's base
	git       object.ID // the commit that stores its git state, if one does
	conflicts []string
}

// cursorAt reads what a record, or the run's base, has of the workspace.
func (w *workspace) cursorAt(ctx context.Context, commit object.ID) (c cursor, err error) {
	c = cursor{commit: commit, State: clone.State{Head: commit, On: w.run.Place, Branch: commit}}
	if c.Files, err = object.TreeOf(w.env.Git, commit); err != nil || commit == w.run.Base {
		return c, err
	}
	for r, err := range journal.Records(w.env.Git, commit) {
		if err != nil {
			return c, err
		}
		if r.ID == commit {
			c.Head, c.Branch = r.Head, r.Head
		}
		if r.Step != nil && !r.Step.Before.IsZero() { // a write has the workspace of the step before it
			return c, w.addGitState(ctx, &c, r.Step)
		}
	}
	return c, nil
}

func (w *workspace) addGitState(ctx context.Context, c *cursor, step *journal.Step) error {
	if c.Folders, c.conflicts = step.Folders, step.Conflicts; !step.LeftBranch.IsZero() {
		c.On, c.Branch = step.On, step.LeftBranch
	}
	stored, err := journal.ReadGitState(ctx, w.env.Git, step.Git)
	if c.Index, c.Git, c.Named, c.git = stored.Index, stored.Files, stored.Named, step.Git; errors.Is(err, journal.ErrPurged) {
		c.git = object.ID{}
		_, err = fmt.Fprintf(w.log.notices, "bailey: %v after the step %s: its stash, its other refs, and any merge or rebase that was under way\n", err, step.StepKey)
	}
	if err != nil {
		return err
	}
	// Records of version 1 have these two in place of git's state.
	if !step.Merging.IsZero() {
		c.Git = clone.GitFiles{"MERGE_HEAD": fmt.Appendln(nil, step.Merging), "MERGE_MSG": fmt.Appendln(nil, "Merge the trunk into", w.run.Place)}
	}
	if head := w.treeOf(c.Head); len(step.Staged) > 0 {
		c.Index, err = graft(ctx, w.job.Objects, head, head, c.Files, func(c object.Change) bool { return step.Staged[0] == "." || slices.Contains(step.Staged, c.Path) })
	}
	return err
}

// restore shows the command what a recorded step left.
func (w *workspace) restore(ctx context.Context, r journal.Record) error {
	after, err := w.cursorAt(ctx, r.ID)
	if err != nil {
		return err
	}
	if w.diverged = w.diverged || r.Step.Before != w.cursor.commit; w.diverged {
		if after, err = w.replayOnto(ctx, r, after); err != nil {
			return err
		}
	}
	w.cursor, w.newest = after, max(w.newest, r.Run.Steps)
	return w.job.Restore(ctx, w.job.Objects, after.State)
}

// replayOnto makes only a step's own changes. After a retry, a step that had failed may have run anew before it, and what that did must stay.
func (w *workspace) replayOnto(ctx context.Context, r journal.Record, after cursor) (cursor, error) {
	before, err := w.cursorAt(ctx, r.Step.Before)
	if err != nil {
		return after, err
	}
	staged := func(c cursor) object.ID { return cmp.Or(c.Index, w.treeOf(c.Head)) }
	now := after
	if now.git = (object.ID{}); r.Run.Steps < w.newest && before.Head != w.cursor.Head { // its commits lack those of the later attempt
		if now.Head, err = w.transplant(ctx, r.Step, before, after); err != nil {
			return after, err
		}
		if now.On, now.Branch = w.cursor.On, w.cursor.Branch; now.On == w.run.Place {
			now.Branch = now.Head
		}
	}
	if sameGitFiles(before.Git, after.Git) {
		now.Git, now.Named = w.cursor.Git, w.cursor.Named
	}
	if now.Index, err = graft(ctx, w.job.Objects, staged(w.cursor), staged(before), staged(after), nil); err != nil {
		return after, err
	}
	now.Files, err = graft(ctx, w.job.Objects, w.cursor.Files, before.Files, after.Files, nil)
	return now, err
}

// transplant makes a step's commits again, on the head that the workspace has now.
func (w *workspace) transplant(ctx context.Context, step *journal.Step, before, after cursor) (object.ID, error) {
	objects, tip, parent := w.job.Objects, w.cursor.Head, before.Head
	commits, err := objects.History().Range(after.Head, before.Head)
	if err != nil {
		return tip, err
	}
	for _, id := range commits {
		c, err := object.ReadCommit(objects, id)
		if err != nil {
			return tip, err
		} else if !slices.Equal(c.Parents, []object.ID{parent}) {
			break
		}
		if c.Tree, err = graft(ctx, objects, w.treeOf(tip), w.treeOf(parent), c.Tree, nil); err != nil {
			return tip, err
		}
		parent, c.Parents = id, []object.ID{tip}
		if tip, err = objects.PutCommit(w.signer, c); err != nil {
			return tip, err
		}
	}
	if parent != after.Head || before.On != after.On {
		return tip, fault.New(fault.Conflict, "the step %s did more with git than commit, so it cannot follow the commits of this attempt", step.StepKey).
			Hint("have it executed again with `run fork`, from the step before it")
	}
	return tip, nil
}

// graft makes onto one tree the changes that lead from before to after, or only some of them. They win over its own.
func graft(ctx context.Context, objects *refs.Quarantine, onto, before, after object.ID, only func(object.Change) bool) (object.ID, error) {
	changes, err := (&object.Differ{Source: objects}).Changes(ctx, after, before)
	if err != nil {
		return onto, err
	}
	edits := map[string]object.Node{}
	for _, change := range changes {
		if only == nil || only(change) {
			edits[change.Path] = change.To
		}
	}
	return objects.EditTree(onto, edits)
}
