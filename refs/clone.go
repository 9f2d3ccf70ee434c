package refs

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// clone is somebody's copy of a repository, which is only ever read.
type clone struct {
	*odb.Dir
	launcher *gitexec.Git
	dir      string
	gitDir   string

	names        []string // in order
	refs         map[string]object.ID
	remote       string
	bare, mirror bool
	singleBranch bool
}

func openClone(ctx context.Context, dir string) (*clone, error) {
	launcher, err := gitexec.Find(ctx)
	if err != nil {
		return nil, err
	}
	c := &clone{launcher: launcher, dir: dir, gitDir: ".", refs: map[string]object.ID{}}
	if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
		c.gitDir = ".git"
	}
	objects, err := c.git(ctx, "", "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return nil, fault.New(fault.NotFound, "%s is not a git repository", dir).Hint("give the folder of a clone, or its .git folder")
	}
	listing, err := c.git(ctx, "", "for-each-ref", "--format=%(objectname) %(refname)")
	if err != nil {
		return nil, tampered("the clone's refs cannot be read: %v", err)
	}
	for line := range strings.Lines(listing) {
		digits, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		c.names = append(c.names, name)
		if c.refs[name], err = object.ParseID(digits); err != nil {
			return nil, err
		}
	}
	if err := c.readConfig(ctx); err != nil {
		return nil, err
	}
	c.Dir, err = odb.Open(objects, odb.NewCache(objectCacheSize))
	return c, err
}

// readConfig learns how the clone was made, and so which branches it should have.
func (c *clone) readConfig(ctx context.Context) error {
	remotes, err := c.git(ctx, "", "remote")
	if err != nil {
		return err
	}
	if names := strings.Fields(remotes); len(names) == 1 {
		c.remote = names[0]
	} else if c.remote = "origin"; slices.Contains(names, "bailey") {
		c.remote = "bailey"
	}
	config, err := c.git(ctx, "", "config", "--list")
	for line := range strings.Lines(config) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		c.bare = c.bare || (key == "core.bare" && value == "true")
		c.mirror = c.mirror || (key == "remote."+c.remote+".mirror" && value == "true")
		c.singleBranch = c.singleBranch || (key == "remote."+c.remote+".fetch" && !strings.Contains(value, "*"))
	}
	return err
}

func (c *clone) git(ctx context.Context, stdin string, args ...string) (string, error) {
	out, err := c.launcher.Output(ctx, gitexec.Command{Dir: c.dir, Args: args, Env: []string{"GIT_DIR=" + c.gitDir}, Stdin: strings.NewReader(stdin)})
	return strings.TrimSuffix(string(out), "\n"), err
}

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
	return &Foreign{c.Dir, c, object.NewHistory(c.Dir, object.NoTrunk)}, nil
}

// Close releases its files.
func (f *Foreign) Close() { f.clone.Close() }

// History answers questions about the ancestry of its commits.
func (f *Foreign) History() *object.History { return f.history }

// AskGit makes it a source for package diff.
func (f *Foreign) AskGit(ctx context.Context, c gitexec.Command, read func(*bufio.Reader) error) error {
	c.Dir, c.Env = f.clone.dir, []string{"GIT_DIR=" + f.clone.gitDir}
	out, err := f.clone.launcher.Output(ctx, c)
	if err != nil {
		return err
	}
	return read(bufio.NewReader(bytes.NewReader(out)))
}

// Resolve finds the commit that git means by a revision.
func (f *Foreign) Resolve(ctx context.Context, revision string) (object.ID, error) {
	out, err := f.clone.git(ctx, strings.ReplaceAll(revision, "\n", " ")+"^{commit}\n", "cat-file", "--batch-check=%(objectname)")
	id, unknown := object.ParseID(out)
	if err == nil && unknown != nil {
		err = fault.New(fault.NotFound, "the repository has no commit %q", revision).Hint("give a branch, a tag or a hash")
	}
	return id, err
}
