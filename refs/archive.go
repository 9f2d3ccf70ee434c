package refs

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// ArchiveFormats are those that git writes with no other program.
var ArchiveFormats = []string{"tar", "tgz", "tar.gz", "zip"}

var badArchive = regexp.MustCompile(`(?i)pathspec|outside repository|not a valid object name|not a tree object|not supported for format|path .* does not exist`)

// Archive says what to pack, in the terms of git-archive(1).
type Archive struct {
	Revision string // perhaps followed by a colon and a folder
	Format   string
	Prefix   string
	Paths    []string
	Level    *int // of compression
}

// Archive writes what `git archive` does. If it refuses, it has written nothing.
func (r *Repo) Archive(ctx context.Context, a Archive, out io.Writer) error {
	if !slices.Contains(ArchiveFormats, a.Format) {
		return fault.New(fault.Invalid, "the forge writes no archive of the format %.20q", a.Format).Hint("ask for %s", strings.Join(ArchiveFormats, ", "))
	}
	revision, folder, inFolder := strings.Cut(a.Revision, ":")
	commit, err := r.Resolve(ctx, r.Snapshot(), revision)
	if err != nil {
		return err
	}
	subject := commit.String()
	if inFolder {
		subject += ":" + folder
	}
	args := []string{"archive", "--format=" + a.Format, "--prefix=" + a.Prefix}
	if a.Level != nil {
		args = append(args, "-"+strconv.Itoa(*a.Level))
	}
	// An archive obeys the attributes in its own tree, which newer gits would otherwise read from the empty one.
	tree, err := object.TreeOf(r, commit)
	if err != nil {
		return err
	}
	err = r.storage.git.Run(ctx, gitexec.Command{Dir: r.dir, Args: slices.Concat(args, []string{"--", subject}, a.Paths),
		Env: []string{"GIT_ATTR_SOURCE=" + tree.String()}, Stdout: out})
	if refusal, ok := asRefusal(err); ok && badArchive.MatchString(lastLine(refusal)) {
		return fault.New(fault.Invalid, "git cannot make this archive: %s", lastLine(refusal)).Hint("name paths that the revision has, and a level only for a compressed format")
	}
	return err
}
