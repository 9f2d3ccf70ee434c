// Package trace asks stock git about a commit: the history of a path, who wrote each line, which lines match, and the files' attributes.
//
// Each question names a commit by its ID, so no ref can move under it, and its answer can be remembered.
package trace

import (
	"bufio"
	"context"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// MaxTime is how long one question may take, with the wait for its turn.
const MaxTime = time.Minute

var errTooSlow = fault.New(fault.Limit, "git had no answer after %v", MaxTime).
	Hint("ask again later, ask about fewer paths, or use git in a clone")

// These bound the children of all repositories together. Questions that read many files take their turns apart, so that
// they cannot hold up the pages, each of which asks a quick one.
var (
	slowTurns  = make(chan struct{}, max(4, 2*runtime.GOMAXPROCS(0)))
	quickTurns = make(chan struct{}, max(8, 2*runtime.GOMAXPROCS(0)))
)

func turnsFor(args []string) chan struct{} {
	if args[0] == "blame" || args[0] == "grep" || slices.Contains(args, "--follow") {
		return slowTurns
	}
	return quickTurns
}

// Objects is a repository's objects.
type Objects interface {
	object.Source
	History() *object.History
}

// Tracer answers for one repository. It is safe for concurrent use.
type Tracer struct {
	git          *gitexec.Git
	dir, scratch string
	src          Objects
	trunk        func() object.ID
}

// New reads the repository in dir, whose objects src has. Names and ignored commits come from the files of the commit
// that trunk gives, so that unreviewed work can neither rename an author nor hide from blame.
func New(git *gitexec.Git, dir, scratch string, src Objects, trunk func() object.ID) *Tracer {
	return &Tracer{git: git, dir: dir, scratch: scratch, src: src, trunk: trunk}
}

// AskGit passes git's output to read. If read returns before the end, git is stopped.
func (t *Tracer) AskGit(ctx context.Context, c gitexec.Command, read func(*bufio.Reader) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, MaxTime, errTooSlow)
	defer cancel()
	turns := turnsFor(c.Args)
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	out, in := io.Pipe()
	c.Dir, c.Stdout = t.dir, in
	c.Env = append(c.Env, "GIT_FLUSH=0") // or git writes each commit to a pipe by itself
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		in.CloseWithError(t.git.Run(ctx, c))
	}()
	err := read(bufio.NewReader(out))
	cancel()
	out.Close()
	<-exited
	return err
}

// records runs git, and passes each piece of its output that ends with the separator to use.
func (t *Tracer) records(ctx context.Context, c gitexec.Command, separator byte, use func(string) error) error {
	return t.AskGit(ctx, c, func(out *bufio.Reader) error {
		for {
			record, err := out.ReadString(separator)
			if err != nil {
				return unlessEnd(err)
			}
			if err := use(record[:len(record)-1]); err != nil {
				return err
			}
		}
	})
}

func unlessEnd(err error) error {
	if err == io.EOF { //nolint:errorlint // only the pipe's own end counts, not a failure that wraps one
		return nil
	}
	return err
}

// literalPaths keeps a path that holds a star or starts with a colon from being a pattern.
const literalPaths = "GIT_LITERAL_PATHSPECS=1"

// checkPath refuses what no process can be given as an argument.
func checkPath(path string) error {
	const maxLength = 16 << 10
	if strings.Contains(path, "\x00") || len(path) > maxLength {
		return fault.New(fault.Invalid, "the path has a NUL byte, or is longer than %d KiB", maxLength>>10).Hint("give a path from the repository's root")
	}
	return nil
}

// trunkFile finds a plain file at the trunk's root. Its ID is zero if there is none.
func (t *Tracer) trunkFile(name string) (object.ID, error) {
	node, err := object.LookupAt(t.src, t.trunk(), name)
	if err != nil || !node.IsFile() {
		return object.ID{}, err
	}
	return node.ID, nil
}
