package index

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// MaxFileSize is the largest file whose text is indexed. A larger or binary one is found by its path.
	MaxFileSize = 1 << 20
	// MaxChanged is the most files that a commit is linked to. One that changes more says nothing about any.
	MaxChanged = 200

	// MaxMessageBytes is how much of a commit's message is indexed.
	MaxMessageBytes = 16 << 10

	commitsPerJob = 50
	filesPerJob   = 32
	bytesPerJob   = 128 << 10
	// A word counts this many times in a file's path, or in a commit's subject.
	pathWeight, subjectWeight = 3, 2
)

// move is a change of the trunk or, with Commits, a part of one.
type move struct {
	Old, New object.ID   `json:",omitzero"`
	Commits  []object.ID `json:",omitempty"`
	Pusher   string
	Time     time.Time
	// Squashed commits never reach the trunk, but a citation written among them must follow their renames.
	Squashed bool `json:",omitempty"`
}

// file is a path on the trunk, with no blob once it is gone.
type file struct {
	Path []byte // since JSON would mend what is not UTF-8
	Blob object.ID
}

func (x *Index) planFiles(ctx context.Context, from, to object.ID) error {
	old, err := object.TreeOf(x.Objects, from)
	if err != nil {
		return err
	}
	tree, err := object.TreeOf(x.Objects, to)
	if err != nil {
		return err
	}
	changes, err := (&object.Differ{Source: x.Objects}).Changes(ctx, tree, old)
	if err != nil {
		return err
	}
	var files []file
	var bytes int64
	for i, c := range changes {
		f := file{Path: []byte(c.Path)}
		if c.To.HasBlob() {
			_, size, err := x.Objects.Stat(c.To.ID)
			if err != nil {
				return err
			}
			f.Blob, bytes = c.To.ID, bytes+size
		}
		if files = append(files, f); len(files) == filesPerJob || bytes >= bytesPerJob || i == len(changes)-1 {
			x.enqueue(len(files), work{Files: files})
			files, bytes = nil, 0
		}
	}
	return nil
}

func (x *Index) indexFile(f file) error {
	path := string(f.Path)
	key := graph.File.Key(path)
	if known, _ := x.Graph.Node(key); !f.Blob.IsZero() && known.Object == f.Blob { // it has outlasted a purge
		return nil
	}
	x.Graph.Put(graph.Node{Key: key, Name: path, Object: f.Blob})
	if f.Blob.IsZero() {
		x.remove(key)
		x.Graph.Gaps.Set(graph.LargeFile, path, false)
		return nil
	}
	text, err := FileText(x.Objects, f.Blob)
	if err != nil {
		return err
	}
	large := false
	if text == "" {
		if large, err = isLargeText(x.Objects, f.Blob); err != nil {
			return err
		}
	}
	x.Graph.Gaps.Set(graph.LargeFile, path, large)
	terms := x.reader.Count(text)
	inPath := x.reader.Count(path)
	for term, count := range inPath {
		terms[term] += count * pathWeight
	}
	x.put(key, document{terms: terms, paths: []string{path}, parts: map[string]map[string]int{PartPath: inPath}})
	return nil
}

func isLargeText(src object.Source, blob object.ID) (bool, error) {
	const sample = 8000 // as much as git looks at to tell a binary file
	if _, size, err := src.Stat(blob); err != nil || size <= MaxFileSize {
		return false, err
	}
	content, err := src.Open(blob)
	if err != nil {
		return false, err
	}
	defer content.Close()
	start, err := io.ReadAll(io.LimitReader(content, sample))
	return !object.IsBinary(start), err
}

// FileText is as much of a blob as is indexed.
func FileText(src object.Source, blob object.ID) (string, error) {
	if _, size, err := src.Stat(blob); err != nil || size > MaxFileSize {
		return "", err
	}
	content, err := object.ReadAs(src, blob, object.KindBlob)
	if object.IsBinary(content) {
		return "", err
	}
	return string(content), err
}

func (x *Index) indexMove(ctx context.Context, m move) error {
	for _, id := range m.Commits {
		if err := x.indexCommit(ctx, id, m); err != nil {
			return err
		}
	}
	added, err := x.Objects.History().Range(m.New, m.Old)
	for commits := range slices.Chunk(added, commitsPerJob) {
		x.enqueue(len(commits), work{Move: &move{Commits: commits, Pusher: m.Pusher, Time: m.Time, Squashed: m.Squashed}})
	}
	return err
}

// putCommitNode adds a commit's node, whether or not it is on the trunk.
func (x *Index) putCommitNode(id object.ID) (graph.Key, object.Commit, error) {
	c, err := object.ReadCommit(x.Objects, id)
	key := graph.Commit.Key(id.String())
	x.Graph.Put(graph.Node{Key: key, Name: id.String(), Label: Gist(c.Subject()), Author: c.Author.Name, Object: id})
	return key, c, err
}

func (x *Index) indexCommit(ctx context.Context, id object.ID, m move) error {
	key := graph.Commit.Key(id.String())
	if m.Pusher != "" {
		x.Graph.Link(x.Graph.Name(graph.Actor, m.Pusher), graph.Pushed, key, m.Time)
	}
	if x.Graph.HasText(key) { // it has outlasted a purge
		return nil
	}
	_, c, err := x.putCommitNode(id)
	if err != nil {
		return err
	}
	files, err := Changes(ctx, x.Objects, c)
	if err != nil {
		return err
	}
	for _, f := range files {
		if f.OldPath != f.Path {
			x.Graph.Link(x.Graph.Name(graph.File, f.OldPath), graph.RenamedTo, x.Graph.Name(graph.File, f.Path), c.Committer.When)
		}
	}
	if m.Squashed {
		return nil
	}
	d := document{terms: x.reader.Count(Message(c)), authors: append(strings.Fields(c.Author.Name), c.Author.Name, c.Author.Email)}
	for t := range x.reader.Tokens(Gist(c.Subject())) {
		d.terms[t.Term] += subjectWeight - 1
	}
	if len(c.Message) > MaxMessageBytes {
		x.Graph.Gaps.Set(graph.LongMessage, id.String(), true)
	}
	if len(files) > MaxChanged {
		x.Graph.Gaps.Set(graph.WideCommit, id.String(), true)
	} else {
		for _, f := range files {
			x.Graph.Link(key, graph.Changed, x.Graph.Name(graph.File, f.Path), c.Committer.When)
			d.paths = append(d.paths, f.Path)
		}
	}
	x.put(key, d)
	return nil
}

// Changes lists the files that a commit changes. A merge changes none: the commits that it brings do.
func Changes(ctx context.Context, src diff.Source, c object.Commit) ([]diff.File, error) {
	if len(c.Parents) > 1 {
		return nil, nil
	}
	old, err := object.TreeOf(src, c.FirstParent())
	if err != nil {
		return nil, err
	}
	files, err := diff.Paths(ctx, src, old, c.Tree)
	if errors.Is(err, object.ErrTooManyPaths) || errors.Is(err, object.ErrPathTooLong) { // an import may hold such a commit
		return nil, nil
	}
	return files, err
}

// Message is as much of a commit's message as is indexed.
func Message(c object.Commit) string { return c.Message[:min(len(c.Message), MaxMessageBytes)] }
