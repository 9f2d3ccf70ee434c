// Package index feeds the graph and the text index from git.
//
// [Index.Plan] reads what the ledger has gained and queues jobs. [Index.Step] does a bounded number
// of them: it flushes their text, and then commits their rows together with their removal from the
// queue. So after a crash a job is simply done again. Nothing here writes to the repository, and
// what ends up indexed does not depend on how the ledger was cut into plans.
package index

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/memory/internal/fulltext"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/memory/internal/words"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// A step ends at either bound. The first sets its memory, and the second how long a query waits its turn.
const (
	maxStepPostings = 20_000
	maxStepTime     = 500 * time.Millisecond
)

// SmallBacklog is as many files and commits as are indexed in a fraction of a second. A step also ends once it has found
// more than that to do, so that its caller can choose not to wait.
const SmallBacklog = 500

// The fields of tags.
const (
	TagPath   = "path"
	TagAuthor = "author"
	TagTrust  = "trust"
	tagLesson = "lesson"
)

// The parts of a text that can be searched alone.
const (
	PartPath    = "name"    // a file's path
	PartCiting  = "citing"  // all of an episode that is promoted and cites a file
	PartAttempt = "attempt" // as [record.Record.Attempt] gives it
)

// partLength is the usual number of terms in the parts that are shorter than their text.
var partLength = map[string]int{PartPath: 5, PartAttempt: 10}

// AtPaths passes the files at some paths, or the episodes that cite them.
func AtPaths(paths []string) fulltext.Filter {
	tags := map[string]bool{}
	for _, path := range paths {
		tags[tagOf(path)] = true
	}
	return fulltext.Filter{Field: TagPath, Match: func(tag string) bool { return tags[tag] }}
}

// Lessons passes the episodes whose kind teaches.
func Lessons() fulltext.Filter {
	return fulltext.Filter{Field: tagLesson, Match: func(string) bool { return true }}
}

// Objects is a repository's objects.
type Objects interface {
	diff.Source
	History() *object.History
}

// Index is a repository's graph and text index, for one goroutine at a time. After an error it must be built anew.
type Index struct {
	Graph   *graph.Graph
	Text    *fulltext.Index
	Objects Objects
	Done    int // things indexed since the queue was last empty

	unwritten map[string]record.Record // by ID, as [Index.AddEpisodes] got them
	reader    words.Reader
	job       graph.Job // under way
	found     int       // things that this step has queued
}

// Open opens or creates the index in dir. It fails if its graph and its text index do not belong together.
func Open(dir string, objects Objects) (*Index, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	g, err := graph.Open(filepath.Join(dir, "graph.db"))
	if err != nil {
		return nil, err
	}
	x := &Index{Graph: g, Objects: objects}
	defer func() {
		if x.Text == nil {
			_ = g.Close()
		}
	}()
	if x.Text, err = fulltext.Open(filepath.Join(dir, "text")); err != nil {
		return nil, err
	}
	stamp, err := x.Text.Stamp()
	if err == nil && stamp != g.Stamp && stamp != g.Stamp+1 {
		err = fmt.Errorf("the text index is at step %d, and the graph at step %d", stamp, g.Stamp)
	}
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

// Close releases the files.
func (x *Index) Close() error { return errors.Join(x.Text.Close(), x.Graph.Close()) }

// Check notices files that were removed or overwritten.
func (x *Index) Check() error {
	if err := x.Graph.Check(); err != nil {
		return err
	}
	return x.Text.Check()
}

// Search ranks the texts of one kind of node.
func (x *Index) Search(kind graph.Kind, q fulltext.Query) (fulltext.Result, error) {
	q.Field, q.Corpus = kind.String(), fulltext.Corpus(x.Graph.Corpus[kind])
	return x.Text.Search(q)
}

// SearchPart ranks the nodes of one kind by a part of their texts.
func (x *Index) SearchPart(kind graph.Kind, part string, q fulltext.Query) (fulltext.Result, error) {
	q.Field, q.Corpus = fulltext.Subfield(kind.String(), part), fulltext.Corpus(x.Graph.Corpus[kind])
	if length := partLength[part]; length > 0 {
		q.Corpus.Terms = length * q.Corpus.Documents
	}
	return x.Text.Search(q)
}

// work is a job's content, of which one part is set.
type work struct {
	Chain   *refs.Update  `json:",omitempty"`
	Records []object.ID   `json:",omitempty"`
	Trust   *trustUpdate  `json:"Reweigh,omitempty"`
	Move    *move         `json:",omitempty"`
	Reverts *branchMove   `json:",omitempty"`
	Compare *[2]object.ID `json:",omitempty"`
	Files   []file        `json:",omitempty"`
}

// Step does some jobs of the queues up to last.
func (x *Index) Step(ctx context.Context, last graph.Queue) error {
	x.Graph.Begin()
	x.found = 0
	for start := time.Now(); !x.full() && x.found <= SmallBacklog && time.Since(start) < maxStepTime; {
		var w work
		var queued bool
		if x.job, queued = x.Graph.Dequeue(last, &w); !queued {
			break
		}
		x.Done += x.job.Size
		if err := x.do(ctx, w); err != nil {
			return err
		}
	}
	return x.commit()
}

func (x *Index) commit() error {
	x.reader = words.Reader{}
	if x.Text.Pending() > 0 && x.Graph.Err() == nil {
		x.Graph.Stamp++
		if err := x.Text.Flush(x.Graph.Stamp); err != nil {
			return err
		}
	}
	x.Graph.Commit()
	return x.Graph.Err()
}

func (x *Index) full() bool { return x.Text.Pending() >= maxStepPostings }

func (x *Index) do(ctx context.Context, w work) error {
	switch {
	case w.Chain != nil:
		return x.indexChain(*w.Chain)
	case w.Trust != nil:
		return x.updateTrustInPlace(*w.Trust)
	case w.Move != nil:
		return x.indexMove(ctx, *w.Move)
	case w.Reverts != nil:
		return x.indexReverts(ctx, *w.Reverts)
	case w.Compare != nil:
		return x.planFiles(ctx, w.Compare[0], w.Compare[1])
	}
	for _, f := range w.Files {
		if err := x.indexFile(f); err != nil {
			return err
		}
	}
	for _, id := range w.Records {
		if err := x.indexRecord(id); err != nil {
			return err
		}
	}
	return nil
}

// enqueue queues a part of the job that is under way.
func (x *Index) enqueue(size int, w work) {
	x.found += size
	x.Graph.Enqueue(graph.Job{Queue: x.job.Queue, After: x.job.After, Size: size}, w)
}

// document is a node's text.
type document struct {
	text           string
	terms          map[string]int // if they are counted already
	authors, paths []string
	trust          graph.Trust
	lesson         bool
	parts          map[string]map[string]int
}

const maxTagBytes = 512

func tagOf(text string) string { return strings.ToLower(text[:min(len(text), maxTagBytes)]) }

func (x *Index) put(key graph.Key, d document) {
	if d.terms == nil {
		d.terms = x.reader.Count(d.text)
	}
	doc := fulltext.Document{Key: int64(key), Field: key.Kind().String(), Terms: d.terms, Tags: map[string][]string{}, Parts: d.parts}
	if d.lesson {
		doc.Tags[tagLesson] = []string{tagLesson}
	}
	for field, tags := range map[string][]string{TagAuthor: d.authors, TagPath: d.paths, TagTrust: {d.trust.String()}} {
		for _, tag := range tags {
			if tag != "" {
				doc.Tags[field] = append(doc.Tags[field], tagOf(tag))
			}
		}
	}
	x.Graph.SetLength(key, max(doc.Length(), 1))
	x.Text.Put(doc)
}

func (x *Index) remove(key graph.Key) {
	x.Graph.SetLength(key, 0)
	x.Text.Delete(int64(key))
}
