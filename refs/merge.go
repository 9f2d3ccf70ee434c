package refs

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/attributes"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// Merge merges two commits as git would in a checkout of target, the tip of the branch that the work is bound for.
// Attributes such as -merge and merge=union come from target alone, so that unreviewed work cannot say how it is merged.
// It returns the tree, or else the paths that conflict.
func (q *Quarantine) Merge(ctx context.Context, ours, theirs, target object.ID) (tree object.ID, conflicts []string, err error) {
	ahead, err := q.history.Reaches(theirs, ours)
	if err != nil {
		return tree, nil, err
	}
	if ahead {
		tree, err = object.TreeOf(q, theirs)
		return tree, nil, err
	}
	c, err := q.command("merge-tree", "--write-tree", "--name-only", "-z", "--no-messages", "--allow-unrelated-histories",
		ours.String(), theirs.String())
	if err != nil {
		return tree, nil, err
	}
	// Git 2.39 reads a merge's attributes only from the work tree that it runs in, and not from the index or a commit.
	if c.WorkTree, err = os.MkdirTemp(q.repo.scratch, "attributes-"); err != nil {
		return tree, nil, err
	}
	defer os.RemoveAll(c.WorkTree)
	if err := checkOutAttributes(ctx, q, c.WorkTree, ours, theirs, target); err != nil {
		return tree, nil, err
	}
	// This list is split at colons, which the repository's full path may hold.
	stored, err := filepath.Rel(c.WorkTree, filepath.Join(q.dir, "objects"))
	if err != nil {
		return tree, nil, err
	}
	c.Env = append(c.Env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+stored)
	var out []byte
	err = failpoint.Do("write", q.path, func() (err error) {
		out, err = q.storage.git.Output(ctx, c)
		return err
	})
	fields := strings.Split(string(bytes.TrimRight(out, "\x00")), "\x00")
	tree, notTree := object.ParseID(fields[0])
	if failure, ok := errors.AsType[*gitexec.Error](err); ok && failure.Status == 1 && notTree == nil {
		if conflicts = fields[1:]; len(conflicts) == 0 {
			conflicts = []string{"(a renamed folder)"} // git names no path for some conflicts between folders
		}
		return object.ID{}, conflicts, nil
	}
	return tree, nil, errors.Join(err, notTree)
}

// checkOutAttributes writes target's attribute files into dir. Git merges no file in a folder that is
// the same on both sides, so those folders are left out.
func checkOutAttributes(ctx context.Context, q *Quarantine, dir string, ours, theirs, target object.ID) (err error) {
	var trees [3]object.ID
	for i, commit := range []object.ID{ours, theirs, target} {
		if trees[i], err = object.TreeOf(q, commit); err != nil {
			return err
		}
	}
	changes, err := (&object.Differ{Source: q}).Changes(ctx, trees[0], trees[1])
	if err != nil {
		return err
	}
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	files, err := attributes.Find(q, trees[2], paths)
	if err != nil {
		return err
	}
	return files.CheckOut(q, dir)
}
