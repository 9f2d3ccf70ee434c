package pass

import (
	"cmp"
	"context"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
)

// cleanse takes what the Jailer refused out of the workspace, and captures what is left.
// If the command has exited, that is all that can be kept, since nothing builds on it.
func (p *Pass) cleanse(ctx context.Context, c *capture, exited bool) (*capture, error) {
	const rounds = 3
	for round := 1; len(c.Findings) > 0; round++ {
		if round > rounds {
			return nil, jailer.Refusal("the Jailer refuses the run's files", c.Findings)
		}
		err := p.takeOut(ctx, c, exited)
		if c.objects.Close(); err != nil {
			return nil, err
		}
		if c, err = p.capture(ctx, false); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (p *Pass) takeOut(ctx context.Context, c *capture, exited bool) (err error) {
	tracked, err := object.TreeOf(c.objects, c.head)
	if err != nil {
		return err
	}
	if !exited && p.entangled(c) {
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
