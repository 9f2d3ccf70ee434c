package refs

import (
	"context"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
)

// Foreign is any git repository on this machine, which is only read. It needs no ledger.
type Foreign struct {
	object.Source
	clone   *clone
	history *object.History
}

// OpenForeign opens a clone, or its git folder.
func OpenForeign(ctx context.Context, dir string) (*Foreign, error) {
	c, err := openClone(ctx, dir)
	if err != nil {
		return nil, err
	}
	if shallow, _ := c.git(ctx, "", "rev-parse", "--is-shallow-repository"); shallow == "true" {
		c.Close()
		return nil, fault.New(fault.Invalid, "%s is a shallow clone", dir).Hint("run `git fetch --unshallow` there")
	}
	return &Foreign{c.Dir, c, object.NewHistory(c.Dir)}, nil
}

// Close releases its files.
func (f *Foreign) Close() { f.clone.Close() }

// History answers questions about the ancestry of its commits.
func (f *Foreign) History() *object.History { return f.history }

// Resolve finds the commit that git means by a revision.
func (f *Foreign) Resolve(ctx context.Context, revision string) (object.ID, error) {
	out, err := f.clone.git(ctx, strings.ReplaceAll(revision, "\n", " ")+"^{commit}\n", "cat-file", "--batch-check=%(objectname)")
	id, unknown := object.ParseID(out)
	if err == nil && unknown != nil {
		err = fault.New(fault.NotFound, "the repository has no commit %q", revision).Hint("give a branch, a tag or a hash")
	}
	return id, err
}
