package pass

import (
	"cmp"
	"context"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
)

// cleanse takes what the Jailer refused out of the workspace, and captures what is left.
func (p *Pass) cleanse(ctx context.Context, c *capture) (*capture, error) {
	const rounds = 3
	for round := 1; len(c.Findings) > 0; round++ {
		if round > rounds {
			return nil, jailer.Refusal("the Jailer refuses the run's files", c.Findings)
		}
		err := p.takeOut(ctx, c)
		if c.objects.Close(); err != nil {
			return nil, err
		}
		if c, err = p.capture(ctx, false); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (p *Pass) takeOut(ctx context.Context, c *capture) (err error) {
	tracked, err := object.TreeOf(c.objects, c.head)
	if err != nil {
		return err
	}
	if p.entangled(c) {
		return cmp.Or(p.site.Checkout(ctx, c.objects, tracked, p.cursor.State), p.resetGit(ctx))
	}
	edits := map[string]object.Node{}
	for _, path := range c.Paths {
		was, lookupErr := object.Lookup(p.job.Objects, p.cursor.Files, path)
		if err = cmp.Or(err, lookupErr); was.Mode == object.ModeDir {
			was = object.Node{}
		}
		edits[path] = was
	}
	state := c.State
	if err == nil {
		state.Files, err = workspace.Edit(c.objects, c.Files, edits)
	}
	if err == nil {
		err = p.site.Checkout(ctx, c.objects, tracked, state)
	}
	if err == nil && c.Commits {
		return p.site.SetHeads(p.job.Objects, p.run.Place, p.cursorHeads())
	}
	if err == nil && len(c.staged) > 0 { // or the next commit would take what was refused from the index
		err = p.site.Stage(ctx, c.objects, tracked, state.Files, c.staged)
	}
	return err
}

// entangled reports whether a step has brought in the files of another commit, so that it can only be undone whole.
func (p *Pass) entangled(c *capture) bool {
	if c.suspended || len(c.Conflicts) > 0 || c.Merging != p.cursor.Merging {
		return true
	}
	base, _ := c.objects.History().MergeBase(c.head, p.cursor.head)
	return c.head != p.cursor.head && (base != p.cursor.head || p.gainsTrunk(c, p.cursor.head))
}

// restore shows the command the files, commits and index that a recorded step left.
func (p *Pass) restore(ctx context.Context, r journal.Record) error {
	// After a retry, a step that failed may have run anew before this one, and what it wrote must stay.
	before, err := object.TreeOf(p.job.Objects, r.Step.Before)
	if err != nil {
		return err
	}
	files, err := workspace.Graft(ctx, p.job.Objects, p.cursor.Files, before, r.Files)
	if err != nil {
		return err
	}
	tracked := p.treeOf(p.cursor.head)
	p.cursor.State, p.cursor.commit = workspace.State{Files: files, Folders: r.Step.Folders}, r.ID
	if r.Step.MovedHead {
		p.cursor.head = r.Head
	}
	restage := len(r.Step.Staged)+len(p.cursor.staged) > 0
	p.cursor.staged, p.cursor.Underway = r.Step.Staged, r.Step.Underway
	return p.frozen(func() error {
		err := p.site.Checkout(ctx, p.job.Objects, tracked, p.cursor.State)
		if err == nil && (restage || p.site.Heads(p.run.Place) != p.cursorHeads()) {
			err = p.resetGit(ctx)
		}
		return err
	})
}

// cursorHeads is where git stood after the latest step.
func (p *Pass) cursorHeads() workspace.Heads {
	heads := workspace.Heads{Head: p.cursor.head, On: p.run.Place, Branch: p.cursor.head, Merging: p.cursor.Merging}
	if !p.cursor.LeftBranch.IsZero() {
		heads.On, heads.Branch = p.cursor.On, p.cursor.LeftBranch
	}
	return heads
}

// resetGit puts git back there. A branch that was left at a commit of which there is no record is broken, so that nothing builds on less.
func (p *Pass) resetGit(ctx context.Context) error {
	heads := p.cursorHeads()
	err := p.job.ShowHistory(ctx, p.site, heads.Head)
	if _, unknown := object.ReadCommit(p.job.Objects, heads.Branch); unknown == nil && heads.Branch != heads.Head {
		err = cmp.Or(err, p.job.ShowHistory(ctx, p.site, heads.Branch))
	}
	if err = cmp.Or(err, p.site.SetHeads(p.job.Objects, p.run.Place, heads)); err == nil && len(p.cursor.staged) > 0 {
		err = p.site.Stage(ctx, p.job.Objects, p.treeOf(heads.Head), p.cursor.Files, p.cursor.staged)
	}
	return err
}
