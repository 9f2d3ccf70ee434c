package pass

import (
	"cmp"
	"context"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
)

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
