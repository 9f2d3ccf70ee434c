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
func (p *Pass) cursorAt(ctx context.Context, commit object.ID) (c cursor, err error) {
	c = cursor{commit: commit, State: clone.State{Head: commit, On: p.run.Place, Branch: commit}}
	if c.Files, err = object.TreeOf(p.env.Git, commit); err != nil || commit == p.run.Base {
		return c, err
	}
	for r, err := range journal.Records(p.env.Git, commit) {
		if err != nil {
			return c, err
		}
		if r.ID == commit {
			c.Head, c.Branch = r.Head, r.Head
		}
		if r.Step != nil && !r.Step.Before.IsZero() { // a write has the workspace of the step before it
			return c, p.addGitState(ctx, &c, r.Step)
		}
	}
	return c, nil
}

func (p *Pass) addGitState(ctx context.Context, c *cursor, step *journal.Step) error {
	if c.Folders, c.conflicts = step.Folders, step.Conflicts; !step.LeftBranch.IsZero() {
		c.On, c.Branch = step.On, step.LeftBranch
	}
	stored, err := journal.ReadGitState(ctx, p.env.Git, step.Git)
	if c.Index, c.Git, c.git = stored.Index, stored.Files, step.Git; errors.Is(err, journal.ErrPurged) {
		c.git = object.ID{}
		_, err = fmt.Fprintf(p.log.news, "bailey: %v after the step %s: its stash, its other refs, and any merge or rebase that was under way\n", err, step.StepKey)
	}
	if err != nil {
		return err
	}
	// Records of version 1 have these two in place of git's state.
	if !step.Merging.IsZero() {
		c.Git = clone.GitFiles{"MERGE_HEAD": fmt.Appendln(nil, step.Merging), "MERGE_MSG": fmt.Appendln(nil, "Merge the trunk into", p.run.Place)}
	}
	if head := p.treeOf(c.Head); len(step.Staged) > 0 {
		c.Index, err = graft(ctx, p.job.Objects, head, head, c.Files, func(c object.Change) bool { return step.Staged[0] == "." || slices.Contains(step.Staged, c.Path) })
	}
	return err
}

// restore shows the command what a recorded step left.
func (p *Pass) restore(ctx context.Context, r journal.Record) error {
	after, err := p.cursorAt(ctx, r.ID)
	if err != nil {
		return err
	}
	if p.diverged = p.diverged || r.Step.Before != p.cursor.commit; p.diverged {
		if after, err = p.replayOnto(ctx, r, after); err != nil {
			return err
		}
	}
	p.cursor, p.newest = after, max(p.newest, r.Run.Steps)
	return p.job.Restore(ctx, p.job.Objects, after.State)
}

// replayOnto makes only a step's own changes. After a retry, a step that had failed may have run anew before it, and what that did must stay.
func (p *Pass) replayOnto(ctx context.Context, r journal.Record, after cursor) (cursor, error) {
	before, err := p.cursorAt(ctx, r.Step.Before)
	if err != nil {
		return after, err
	}
	staged := func(c cursor) object.ID { return cmp.Or(c.Index, p.treeOf(c.Head)) }
	now := after
	if now.git = (object.ID{}); r.Run.Steps < p.newest && before.Head != p.cursor.Head { // its commits lack those of the later attempt
		if now.Head, err = p.transplant(ctx, r.Step, before, after); err != nil {
			return after, err
		}
		if now.On, now.Branch = p.cursor.On, p.cursor.Branch; now.On == p.run.Place {
			now.Branch = now.Head
		}
	}
	if sameGitFiles(before.Git, after.Git) {
		now.Git = p.cursor.Git
	}
	if now.Index, err = graft(ctx, p.job.Objects, staged(p.cursor), staged(before), staged(after), nil); err != nil {
		return after, err
	}
	now.Files, err = graft(ctx, p.job.Objects, p.cursor.Files, before.Files, after.Files, nil)
	return now, err
}

// transplant makes a step's commits again, on the head that the workspace has now.
func (p *Pass) transplant(ctx context.Context, step *journal.Step, before, after cursor) (object.ID, error) {
	objects, tip, parent := p.job.Objects, p.cursor.Head, before.Head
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
		if c.Tree, err = graft(ctx, objects, p.treeOf(tip), p.treeOf(parent), c.Tree, nil); err != nil {
			return tip, err
		}
		parent, c.Parents = id, []object.ID{tip}
		if tip, err = objects.PutCommit(p.signer, c); err != nil {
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
