package refs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/reffiles"
	"github.com/bailey-forge/bailey/refs/object"
)

// view is what a repository and a quarantine have in common: objects, their history, and a git that sees them.
type view struct {
	object.Source
	storage    *Storage
	dir        string
	history    *object.History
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

func (q *Quarantine) env() []string {
	return []string{"GIT_OBJECT_DIRECTORY=" + q.path, "GIT_ALTERNATE_OBJECT_DIRECTORIES=objects"}
}

// facade makes a git folder that has no objects, and only a snapshot's visible refs.
func (q *Quarantine) facade(at *Snapshot) (string, error) {
	dir := filepath.Join(q.path, "facade")
	return dir, cmp.Or(os.MkdirAll(filepath.Join(dir, "refs"), 0o700), reffiles.Show(dir, at.Visible(""), at.headTarget()))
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
	if id.IsZero() {
		id = object.EmptyTree
	}
	return id.String()
}

// UploadPack runs `git upload-pack` for negotiation and packing. In protocol version 2 it answers one
// command. In version 0 it first advertises refs from the disk, unless it is stateless, as over HTTP.
// It returns when git is done, even if a read of in is still waiting.
func (r *Repo) UploadPack(ctx context.Context, version int, stateless bool, in io.Reader, out io.Writer) error {
	gitEnd, ourEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer gitEnd.Close()
	go func() {
		_, _ = io.Copy(ourEnd, in) // git reports a request that is cut short
		ourEnd.Close()
	}()
	args := []string{"upload-pack", "--strict"}
	if stateless || version == 2 {
		args = append(args, "--stateless-rpc")
	}
	err = r.storage.git.Run(ctx, gitexec.Command{
		Dir: r.dir, Args: append(args, "."), Env: []string{fmt.Sprintf("GIT_PROTOCOL=version=%d", version)}, Stdin: gitEnd, Stdout: out,
	})
	if refusal, ok := asRefusal(err); ok && badRequest.MatchString(lastWords(refusal)) {
		return fault.New(fault.Invalid, "git cannot serve this fetch: %s", lastWords(refusal)).Hint("ask for a branch, a tag or a commit that has been pushed")
	}
	return err
}

var badRequest = regexp.MustCompile(`not our ref|protocol error|invalid|unknown capability|deepen|no commits selected|expected`)
