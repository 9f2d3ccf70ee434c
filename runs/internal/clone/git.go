package clone

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/refs/object/oid"
)

// Hooks and monitors are for the command's own use of git. Here they could only change the answer, or hang.
var settings = []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.safecrlf=false", "-c", "core.fsync=none"}

// skippedWork knows the complaints after which git goes on, and exits with 0: a filter that failed, or a folder that it could not read.
func skippedWork(stderr string) bool {
	return slices.ContainsFunc([]string{"\nerror: ", "\nIgnoring path ", ": Permission denied\n", ": File name too long\n"},
		func(sign string) bool { return strings.Contains("\n"+stderr+"\n", sign) })
}

// git is how to run one command. The zero value has no input, and works on the workspace's own index.
type git struct {
	index   string
	stdin   []byte
	stdout  io.Writer // in place of returning the output
	lenient bool      // only the exit status counts
}

func (g git) run(args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("git", slices.Concat(settings, args)...)
	cmd.Env = append(os.Environ(), "LC_ALL=C", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_ALTERNATE_OBJECT_DIRECTORIES="+ObjectsPath)
	if g.index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+g.index)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(g.stdin), &stdout, &stderr
	if g.stdout != nil {
		cmd.Stdout = g.stdout
	}
	err := cmd.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("the sandbox has no git; an admin can serve with --mount and the folder that it is installed in")
	}
	if err != nil || (!g.lenient && skippedWork(stderr.String())) {
		return nil, fmt.Errorf("git %s failed: %s", args[0], bytes.TrimSpace(stderr.Bytes()))
	}
	for line := range bytes.Lines(stderr.Bytes()) {
		if bytes.HasPrefix(line, []byte("bailey: ")) { // from the LFS filter
			_, _ = os.Stderr.Write(line)
		}
	}
	return stdout.Bytes(), nil
}

func (g git) do(args ...string) error {
	_, err := g.run(args...)
	return err
}

// list runs a command whose output has a NUL after each item.
func (g git) list(args ...string) ([]string, error) {
	out, err := g.run(args...)
	return SplitPaths(out), err
}

func (g git) id(args ...string) (oid.ID, error) {
	out, err := g.run(args...)
	if err != nil {
		return oid.ID{}, err
	}
	return oid.Parse(string(bytes.TrimSpace(out)))
}

// update runs `git update-index` on the paths, if there are any.
func (g git) update(paths []string, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	g.stdin = joinPaths(paths)
	return g.do(slices.Concat([]string{"update-index"}, flags, []string{"-z", "--stdin"})...)
}

// background starts work, and returns a function that waits for its result.
func background[T any](work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	go result() //nolint:errcheck // whoever waits gets the error
	return result
}

// SplitPaths reads a list that has a NUL after each item.
func SplitPaths(list []byte) []string {
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
}

func joinPaths(paths []string) (list []byte) {
	for _, path := range paths {
		list = append(append(list, path...), 0)
	}
	return list
}

// nameFilter adds a filter's name to git's complaint, which often quotes only its command.
func nameFilter(err error) error {
	filters, _ := git{}.list("config", "-z", "--get-regexp", `^filter\..*\.(clean|smudge|process)$`) // it fails if there is none
	for _, filter := range filters {
		if key, command, _ := strings.Cut(filter, "\n"); strings.Contains(err.Error(), "'"+command+"'") {
			return fmt.Errorf("the filter %s cannot run: %w", key[len("filter."):strings.LastIndexByte(key, '.')], err)
		}
	}
	return err
}

// copyOfIndex is a link, since git replaces an index and never edits one. A link also keeps the time by which
// git knows that a file may have changed in the same second.
func copyOfIndex() (git, error) {
	const name = privateDir + "/scratch-index"
	return git{index: name}, relink(indexFile, name)
}

// relink leaves no file at to if there is none at from.
func relink(from, to string) error {
	if err := errors.Join(os.RemoveAll(to), os.RemoveAll(to+".lock")); err != nil {
		return err
	}
	if err := os.Link(from, to); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
