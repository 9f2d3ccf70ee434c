package rank

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/memory/internal/fulltext"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/memory/internal/words"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bmatcuk/doublestar/v4"
)

// The index knows which words a text holds, but not where. So texts are read to check phrases, up to these limits.
const (
	maxExamined      = 2000 // of each kind
	maxExaminedBytes = 64 << 20
)

// maxStars keeps a path's pattern quick to match.
const maxStars = 6

// searched names the kinds of hit, in the order in which they win ties.
var searched = []struct {
	kind  graph.Kind
	names []string
}{
	{graph.File, []string{"code", "file"}}, {graph.Episode, []string{"episode", "memory"}}, {graph.Place, []string{"place"}},
	{graph.Task, []string{"task"}}, {graph.Commit, []string{"commit"}}, {graph.Comment, []string{"comment"}},
}

// Hit is one result of a search.
type Hit struct {
	Kind, ID, Path string
	Title, Author  string
	On             string    // for a comment, place or task
	Episode        graph.Row // zero for other kinds
	words.Snippet
}

// Search lists the texts that hold every phrase of a query or, if none does, any of its words.
func Search(x *index.Index, typed string, limit int) ([]Hit, error) {
	s := &search{x: x}
	s.Query = s.reader.Parse(typed)
	hits, err := s.run(limit)
	if loose := s.reader.Loosen(s.Query); len(hits) == 0 && err == nil && len(loose.Phrases) > 1 {
		s.Query, s.loose = loose, true
		return s.run(limit)
	}
	return hits, err
}

type search struct {
	words.Query
	x        *index.Index
	reader   words.Reader
	loose    bool
	examined int // bytes
}

// satisfied says whether a text is a hit, given which phrases it holds.
func (s *search) satisfied(holds func(phrase int) bool) bool {
	some := len(s.Phrases) == 0
	for i, p := range s.Phrases {
		if holds(i) {
			some = true
		} else if p.Quoted || !s.loose {
			return false
		}
	}
	return some
}

func (s *search) run(limit int) (hits []Hit, err error) {
	candidates, err := s.candidates()
	for _, c := range candidates {
		if len(hits) == limit || s.examined > maxExaminedBytes {
			break
		}
		hit, text, err := s.read(graph.Key(c.Key))
		if err != nil {
			return nil, err
		}
		s.examined += len(text)
		inText, inPath := s.reader.Find(text, s.Phrases), s.reader.Find(hit.Path, s.Phrases)
		if !s.satisfied(func(i int) bool { return len(inText[i])+len(inPath[i]) > 0 }) {
			continue
		}
		line := hit.Line
		if hit.Snippet = words.Best(text, inText); graph.Key(c.Key).Kind() != graph.File {
			hit.Line = line
		}
		hits = append(hits, hit)
	}
	return hits, err
}

func (s *search) candidates() (all []fulltext.Hit, err error) {
	var possible []func(uint64) bool
	for _, p := range s.Phrases {
		possible = append(possible, s.Possible(p))
	}
	q := fulltext.Query{Terms: s.Terms, Model: code, Limit: maxExamined, Accept: func(held uint64) bool {
		return s.satisfied(func(i int) bool { return possible[i](held) })
	}}
	for field, match := range map[string]func(string) bool{index.TagPath: anyOf(s.Paths, pathMatches), index.TagAuthor: anyOf(s.Authors, strings.EqualFold)} {
		if match != nil {
			q.Filters = append(q.Filters, fulltext.Filter{Field: field, Match: match})
		}
	}
	for _, group := range searched {
		named := func(kind string) bool { return slices.Contains(group.names, strings.TrimSuffix(kind, "s")) }
		if len(s.Kinds) > 0 && !slices.ContainsFunc(s.Kinds, named) {
			continue
		}
		found, err := s.x.Search(group.kind, q)
		if err != nil {
			return nil, err
		}
		most := 1e-9 // a word's rarity differs between kinds, so each is scaled by its own
		for _, rarity := range found.Rarity {
			most += rarity
		}
		for _, hit := range found.Hits {
			hit.Score /= most
			all = append(all, hit)
		}
	}
	slices.SortStableFunc(all, func(a, b fulltext.Hit) int { return cmp.Compare(b.Score, a.Score) })
	return all, nil
}

func anyOf(wanted []string, matches func(want, tag string) bool) func(string) bool {
	if len(wanted) == 0 {
		return nil
	}
	return func(tag string) bool {
		return slices.ContainsFunc(wanted, func(want string) bool { return matches(want, tag) })
	}
}

// pathMatches takes a part of a path, its start after a slash, or a pattern for it or its last name.
func pathMatches(want, file string) bool {
	if strings.HasPrefix(want, "./") {
		want = want[1:]
	}
	if start, anchored := strings.CutPrefix(want, "/"); anchored && strings.HasPrefix(file, start) || !anchored && strings.Contains(file, want) {
		return true
	}
	if !strings.ContainsAny(want, "*?") || strings.Contains(want, "{") || strings.Count(want, "*") > maxStars {
		return false
	}
	return doublestar.MatchUnvalidated(strings.TrimPrefix(want, "/"), file) || doublestar.MatchUnvalidated(want, path.Base(file))
}

// read gives what a hit shows, and the text that was indexed.
func (s *search) read(key graph.Key) (hit Hit, text string, err error) {
	if key.Kind() == graph.Episode {
		for _, row := range s.x.EpisodesAt(key) {
			r, err := record.Read(s.x.Objects, row.Record)
			return Hit{Kind: "episode", ID: r.ID, Author: r.Author(), Episode: row}, r.Searchable(), err
		}
	}
	n, _ := s.x.Node(key)
	hit = Hit{Kind: key.Kind().String(), ID: n.Name, Path: n.Path, Title: n.Label, Author: n.Author, Snippet: words.Snippet{Line: n.Line}}
	switch key.Kind() {
	case graph.File:
		hit.Kind, hit.ID, hit.Path = "code", n.Object.String(), n.Name
		text, err = index.FileText(s.x.Objects, n.Object)
		return hit, text, err
	case graph.Commit:
		c, err := object.ReadCommit(s.x.Objects, n.Object)
		return hit, index.Message(c), err
	case graph.Comment:
		hit.On = graph.Place.String()
		if _, ofTask := s.x.Node(graph.Task.Key(n.Name)); ofTask {
			hit.On = graph.Task.String()
		}
	}
	return hit, n.Body, nil
}
