package trace

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// maxBlameSize is the largest file that is blamed, and the largest list of commits to ignore.
	maxBlameSize   = 2 << 20
	ignoreRevsFile = ".git-blame-ignore-revs"
)

// Version is a file in a commit.
type Version struct {
	Commit object.ID
	Path   string
}

// Origin is where a line was written.
type Origin struct {
	Version
	Line     int     // in that version, from 1
	Previous Version // the file before that commit; zero if the commit made it
}

// writer is what the lines from one version share.
type writer struct {
	Version
	previous Version
}

// blamedLine is an [Origin] that takes little memory.
type blamedLine struct {
	*writer
	number int
}

// blameKey names a blame in a repository.
type blameKey struct {
	dir string
	Version
	ignored object.ID // the blob that lists them
}

type blamed struct {
	commit object.ID // which last changed the file
	asked  object.ID // in latestBlames: that one, or a later one that has the same version
	lines  []blamedLine
}

func (b blamed) size() int { return 40 * len(b.lines) }

var (
	blames = memo.New[blameKey](4<<20, blamed.size)
	// latestBlames has a recent blame of each path, under a key with no commit.
	latestBlames = memo.New[blameKey](4<<20, blamed.size)
)

// Blame gives the origin of each of a file's lines from first to last, counted from 1, as `git blame` does with the
// trunk's .git-blame-ignore-revs. A last of 0 is the end of the file.
func (t *Tracer) Blame(ctx context.Context, file Version, first, last int) ([]Origin, error) {
	count, err := t.countLines(file)
	if err != nil {
		return nil, err
	}
	if first = max(first, 1); first > max(count, 1) || (last != 0 && last < first) {
		return nil, fault.New(fault.Invalid, "the file has no such lines").Hint("give lines from 1 to %d", count)
	}
	// The blame is that of the commit which last changed the file, so it stays known while the branch moves on.
	changed, err := t.Log(ctx, LogQuery{Tip: file.Commit, Path: file.Path, Count: 1})
	if err != nil {
		return nil, err
	}
	asked := file.Commit
	if len(changed) > 0 {
		file.Commit = changed[0].Commit
	}
	key := blameKey{dir: t.dir, Version: file}
	if key.ignored, err = t.trunkFile(ignoreRevsFile); err != nil {
		return nil, err
	}
	whole, err := blames.Get(key, func() (blamed, error) { return t.blameAnew(ctx, key, count) })
	if err != nil {
		return nil, err
	}
	whole.asked, key.Commit = asked, object.ID{}
	latestBlames.Put(key, whole)
	lines := whole.lines[first-1 : min(cmp.Or(last, count), count)]
	origins := make([]Origin, len(lines))
	for i, line := range lines {
		origins[i] = Origin{line.Version, line.number, line.previous}
	}
	return origins, nil
}

func (t *Tracer) countLines(file Version) (int, error) {
	node, err := object.LookupAt(t.src, file.Commit, file.Path)
	if err != nil {
		return 0, err
	}
	if !node.HasBlob() {
		return 0, fault.New(fault.NotFound, "commit %s has no file at that path", file.Commit.Short()).Hint("give a path from the repository's root")
	}
	content, err := t.readSmall(node.ID, "the file")
	return len(diff.Split(content)), err
}

func (t *Tracer) readSmall(blob object.ID, name string) (string, error) {
	_, size, err := t.src.Stat(blob)
	if err != nil {
		return "", err
	}
	if size > maxBlameSize {
		return "", fault.New(fault.Limit, "%s is past the limit of %d MiB for blame", name, maxBlameSize>>20).Hint("use git blame in a clone")
	}
	content, err := object.ReadAs(t.src, blob, object.KindBlob)
	return string(content), err
}

// blameAnew lets git stop at the version that was blamed last, if there is one. It goes through the whole history
// only if some line leads past that version.
func (t *Tracer) blameAnew(ctx context.Context, key blameKey, count int) (blamed, error) {
	anyCommit := key
	anyCommit.Commit = object.ID{}
	earlier, _ := latestBlames.Peek(anyCommit)
	if _, _, err := t.src.Stat(earlier.asked); err != nil { // there is none, or a purge has erased it
		earlier = blamed{}
	}
	if earlier.commit == key.Commit { // git cannot blame a commit since itself
		return earlier, nil
	}
	lines, complete, err := t.blameSince(ctx, key, count, earlier)
	if err == nil && !complete {
		lines, _, err = t.blameSince(ctx, key, count, blamed{})
	}
	return blamed{commit: key.Commit, lines: lines}, err
}

// blameSince reads the format of `git blame --incremental`: for each run of lines, a line of numbers, facts about
// its commit, and last the file's name.
func (t *Tracer) blameSince(ctx context.Context, key blameKey, count int, earlier blamed) (lines []blamedLine, complete bool, err error) {
	c, err := t.blameCommand(key, earlier.asked)
	if err != nil {
		return nil, false, err
	}
	lines, complete = make([]blamedLine, count), true
	var w *writer
	var from, to, length int
	boundaries := map[object.ID]bool{}
	err = t.records(ctx, c, '\n', func(record string) (err error) {
		word, rest, _ := strings.Cut(record, " ")
		switch {
		case w == nil:
			w = &writer{}
			if _, err := fmt.Sscan(rest, &from, &to, &length); err != nil || to < 1 || to-1+length > count {
				return fmt.Errorf("git blame of %d lines printed %q", count, record)
			}
			w.Commit, err = object.ParseID(word)
		case word == "boundary" && complete:
			boundaries[w.Commit] = true
			complete, err = t.hasVersion(ctx, Version{w.Commit, key.Path}, earlier)
		case word == "previous":
			hash, name, _ := strings.Cut(rest, " ")
			w.previous.Path = unquote(name)
			w.previous.Commit, err = object.ParseID(hash)
		case word == "filename":
			w.Path = unquote(rest)
			known := boundaries[w.Commit]
			complete = complete && (!known || (w.Path == key.Path && from-1+length <= len(earlier.lines)))
			for i := 0; i < length && complete; i++ {
				if lines[to-1+i] = (blamedLine{w, from + i}); known {
					lines[to-1+i] = earlier.lines[from-1+i]
				}
			}
			w = nil
		}
		return err
	})
	return lines, complete, err
}

// hasVersion reports whether a file's blame is an earlier one, since the same commit last changed both.
func (t *Tracer) hasVersion(ctx context.Context, file Version, earlier blamed) (bool, error) {
	changed, err := t.Log(ctx, LogQuery{Tip: file.Commit, Path: file.Path, Count: 1})
	return len(changed) > 0 && changed[0].Commit == earlier.commit, err
}

func (t *Tracer) blameCommand(key blameKey, since object.ID) (gitexec.Command, error) {
	c := gitexec.Command{
		Args:     []string{"blame", "--incremental", "--root", key.Commit.String()},
		Settings: []string{"core.quotePath=true", "mailmap.blob="},
		Env:      []string{literalPaths},
	}
	if !since.IsZero() {
		c.Args = append(c.Args, "^"+since.String())
	}
	if !key.ignored.IsZero() {
		list, err := t.readSmall(key.ignored, "the trunk's "+ignoreRevsFile)
		if err != nil {
			return c, err
		}
		c.Args, c.Stdin = append(c.Args, "--ignore-revs-file=/dev/stdin"), strings.NewReader(onlyHashes(list))
	}
	c.Args = append(c.Args, "--", key.Path)
	return c, nil
}

// onlyHashes drops the lines that name no commit, since one of them would make git refuse to blame any file.
func onlyHashes(list string) string {
	var kept strings.Builder
	for line := range strings.Lines(list) {
		line, _, _ = strings.Cut(line, "#")
		if id, err := object.ParseID(strings.TrimSpace(line)); err == nil {
			fmt.Fprintln(&kept, id)
		}
	}
	return kept.String()
}

// unquote reads a path as git prints it: plain, or quoted as in C.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}
