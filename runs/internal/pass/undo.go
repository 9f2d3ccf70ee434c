package pass

import (
	"cmp"
	"context"

	"github.com/bailey-forge/bailey/refs/object"
)

// undo takes what the Jailer refused out of a capture, and out of the workspace.
func (w *workspace) undo(ctx context.Context, c *capture) error {
	if len(c.Findings) == 0 {
		return nil
	}
	w.env.Jailer.LFS.DropUploads(c.Screening)
	whole := len(c.objects.Defects()) > 0 || (!c.final && w.needsWholeUndo(c))
	if !whole {
		if err := w.takeOut(c); err != nil {
			return err
		}
		if err := w.screen(ctx, c); err != nil {
			return err
		}
	}
	if whole || len(c.Findings) > 0 {
		w.reset(c)
	}
	if c.final {
		w.discard = true
		return nil
	}
	return w.job.Restore(ctx, c.objects, c.State)
}

// takeOut puts back the refused files as the latest step left them and, if commits were refused, the commits too.
func (w *workspace) takeOut(c *capture) (err error) {
	if c.Others {
		files, folders := c.Files, c.Folders
		c.State, c.Named = w.cursor.State, nil
		c.Files, c.Folders = files, folders
	} else if !c.Index.IsZero() {
		if c.Index, err = revert(c, c.Index, cmp.Or(w.cursor.Index, w.treeOf(w.cursor.Head))); err != nil {
			return err
		}
	}
	c.Files, err = revert(c, c.Files, w.cursor.Files)
	return err
}

func revert(c *capture, tree, earlier object.ID) (object.ID, error) {
	edits := map[string]object.Node{}
	for _, path := range c.Paths {
		was, err := object.Lookup(c.objects, earlier, path)
		if err != nil {
			return tree, err
		}
		if edits[path] = was; was.Mode == object.ModeDir {
			edits[path] = object.Node{}
		}
	}
	return c.objects.EditTree(tree, edits)
}

// needsWholeUndo reports whether a step has done more with git than commit, so that it can only be undone whole.
func (w *workspace) needsWholeUndo(c *capture) bool {
	if c.On != w.cursor.On || !sameGitFiles(c.Git, w.cursor.Git) {
		return true
	}
	return c.Head != w.cursor.Head && (!c.reaches(c.Head, w.cursor.Head) || w.gainsTrunk(c, w.cursor.Head))
}
