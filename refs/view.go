package refs

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/reffiles"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/trace"
)

// view is what a repository and a quarantine have in common: objects, their history, and a git that sees them.
type view struct {
	object.Source
	storage    *Storage
	dir        string
	history    *object.History
	tracer     *trace.Tracer
	quarantine *Quarantine // nil for the repository itself
}

// History answers questions about the ancestry of these objects.
func (v *view) History() *object.History { return v.history }

func (v *view) command(args ...string) (gitexec.Command, error) {
	c := gitexec.Command{Dir: v.dir, Args: args}
	if v.quarantine == nil {
		return c, nil
	}
	err := v.quarantine.spill()
	c.Env = v.quarantine.env()
	return c, err
}

// AskGit makes these objects a source for package diff.
func (v *view) AskGit(ctx context.Context, c gitexec.Command, read func(*bufio.Reader) error) error {
	here, err := v.command()
	if err != nil {
		return err
	}
	c.Env = append(c.Env, here.Env...)
	return v.tracer.AskGit(ctx, c, read)
}

func (q *Quarantine) env() []string {
	return []string{"GIT_OBJECT_DIRECTORY=" + q.path, "GIT_ALTERNATE_OBJECT_DIRECTORIES=objects"}
}

// refsOnlyDir makes a git folder that has no objects, and only a snapshot's visible refs.
func (q *Quarantine) refsOnlyDir(at *Snapshot) (string, error) {
	dir := filepath.Join(q.path, "facade")
	if err := os.MkdirAll(filepath.Join(dir, "refs"), 0o700); err != nil {
		return dir, err
	}
	return dir, reffiles.Show(dir, at.Visible(""), at.headTarget())
}

// PatchStyle says how a patch shows files that git takes for binary.
type PatchStyle string

// The styles of patch.
const (
	PatchToApply PatchStyle = "--binary"
	PatchToRead  PatchStyle = "--text" // one NUL byte must not hide a file from its reviewer
)

// Patch writes the difference between two commits or trees. A zero ID is the empty tree.
func (v *view) Patch(ctx context.Context, w io.Writer, from, to object.ID, style PatchStyle) error {
	c, err := v.command("diff-tree", "-p", "-M", string(style), "--no-ext-diff", "--no-textconv", orEmptyTree(from), orEmptyTree(to))
	if err != nil {
		return err
	}
	c.Stdout = w
	return v.storage.git.Run(ctx, c)
}

func orEmptyTree(id object.ID) string {
	return cmp.Or(id, object.EmptyTree).String()
}

// idLines lists IDs one a line, as git reads them from its input. It leaves out the zero ID.
func idLines(ids []object.ID) string {
	var lines strings.Builder
	for _, id := range ids {
		if !id.IsZero() {
			fmt.Fprintln(&lines, id)
		}
	}
	return lines.String()
}
