package rank

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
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
	firstCandidates  = 2000 // of each kind; most searches need no more
	maxCandidates    = 30_000
	maxExaminedBytes = 64 << 20
)

// maxStars keeps a path's pattern quick to match.
const maxStars = 6

// group is a kind of hit, and the names that a query has for it.
type group struct {
	kind  graph.Kind
	names []string
}

func (g group) named(kind string) bool {
	return slices.Contains(g.names, strings.TrimSuffix(kind, "s"))
}

// searched is in the order in which the kinds win ties.
var searched = []group{
	{graph.File, []string{"code", "file"}}, {graph.Episode, []string{"episode", "memory"}}, {graph.Place, []string{"place"}},
	{graph.Task, []string{"task"}}, {graph.Commit, []string{"commit"}}, {graph.Comment, []string{"comment"}},
}

// Hit is one result of a search.
type Hit struct {
	Kind, ID, Path string
	Title, Author  string
	On             string    // for a comment, place or task
	Episode        graph.Row // zero for other kinds
	Trust, Status  string    // of an episode; the caller fills them in
	words.Snippet
}

// Found is the answer to a search. Its warnings say where it is not all, or not just, what was asked for.
type Found struct {
	Hits     []Hit
	Warnings []error
}

// Search lists the texts that hold every phrase of a query or, if none does, any of its words.
func Search(x *index.Index, typed string, limit int) (Found, error) {
	s := &search{x: x}
	s.Query = s.reader.Parse(typed)
	s.warnOfQuery()
	hits, err := s.run(limit)
	if err != nil {
		return Found{}, err
	}
	if loose := s.reader.Loosen(s.Query); len(hits) == 0 && !s.cut && len(loose.Phrases) > 1 {
		s.Query, s.loose, s.examined = loose, true, 0
		if hits, err = s.run(limit); err != nil {
			return Found{}, err
		}
		if len(hits) > 0 {
			s.warn(fault.New(fault.NotFound, "nothing holds every word of the query, so these hold only some of them").Hint("put a word in quotes to require it"))
		}
	}
	if s.cut {
		s.warn(fault.New(fault.Limit, "the search stopped before it had read every text that has these words, so there may be more").
			Hint("add a rarer word, or narrow it with path: or kind:"))
	}
	if len(hits) < limit {
		s.warnOfGaps()
	}
	return Found{hits, s.warnings}, nil
}

type search struct {
	words.Query
	x        *index.Index
	reader   words.Reader
	loose    bool
	examined int  // bytes
	cut      bool // a limit on its work has ended it
	warnings []error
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
	seen := map[int64]bool{}
	for _, reach := range []int{firstCandidates, maxCandidates} {
		candidates, more, err := s.candidates(reach)
		if err != nil {
			return nil, err
		}
		for _, c := range candidates {
			if seen[c.Key] {
				continue
			}
			if s.examined > maxExaminedBytes {
				s.cut = true
				return hits, nil
			}
			seen[c.Key] = true
			hit, matches, err := s.examine(graph.Key(c.Key))
			if err != nil {
				return nil, err
			}
			if matches {
				hits = append(hits, hit)
			}
			if len(hits) == limit {
				return hits, nil
			}
		}
		if !more {
			return hits, nil
		}
	}
	s.cut = true
	return hits, nil
}

// examine reads a candidate, to see whether its words stand together.
func (s *search) examine(key graph.Key) (hit Hit, matches bool, err error) {
	hit, text, err := s.read(key)
	if err != nil {
		return hit, false, err
	}
	s.examined += len(text)
	inText, inPath := s.reader.Find(text, s.Phrases), s.reader.Find(hit.Path, s.Phrases)
	if !s.satisfied(func(i int) bool { return len(inText[i])+len(inPath[i]) > 0 }) {
		return hit, false, nil
	}
	line := hit.Line
	if hit.Snippet = words.Best(text, inText); key.Kind() != graph.File {
		hit.Line = line
	}
	return hit, true, nil
}

// covers reports whether the query's filters allow a kind.
func (s *search) covers(kind graph.Kind) bool {
	return len(s.Kinds) == 0 || slices.ContainsFunc(searched, func(g group) bool { return g.kind == kind && slices.ContainsFunc(s.Kinds, g.named) })
}

// candidates lists the best texts of each kind that have the query's words, and whether there are more.
func (s *search) candidates(reach int) (all []fulltext.Hit, more bool, err error) {
	var possible []func(uint64) bool
	for _, p := range s.Phrases {
		possible = append(possible, s.Possible(p))
	}
	q := fulltext.Query{Terms: s.Terms, Model: code, Limit: reach + 1, Accept: func(held uint64) bool {
		return s.satisfied(func(i int) bool { return possible[i](held) })
	}}
	for field, match := range map[string]func(string) bool{index.TagPath: anyOf(s.Paths, pathMatches), index.TagAuthor: anyOf(s.Authors, strings.EqualFold)} {
		if match != nil {
			q.Filters = append(q.Filters, fulltext.Filter{Field: field, Match: match})
		}
	}
	for _, group := range searched {
		if !s.covers(group.kind) {
			continue
		}
		found, err := s.x.Search(group.kind, q)
		if err != nil {
			return nil, false, err
		}
		more = more || len(found.Hits) > reach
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
	return all, more, nil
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
	if !isPattern(want) {
		return false
	}
	return doublestar.MatchUnvalidated(strings.TrimPrefix(want, "/"), file) || doublestar.MatchUnvalidated(want, path.Base(file))
}

func isPattern(want string) bool {
	return strings.ContainsAny(want, "*?") && !strings.Contains(want, "{") && strings.Count(want, "*") <= maxStars
}

// read gives what a hit shows, and the text that was indexed.
func (s *search) read(key graph.Key) (hit Hit, text string, err error) {
	if key.Kind() == graph.Episode {
		for _, row := range s.x.Graph.EpisodesAt(key) {
			r, err := record.Read(s.x.Objects, row.Record)
			return Hit{Kind: "episode", ID: r.ID, Author: r.Author(), Episode: row}, r.Searchable(), err
		}
	}
	n, _ := s.x.Graph.Node(key)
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
		if _, ofTask := s.x.Graph.Node(graph.Task.Key(n.Name)); ofTask {
			hit.On = graph.Task.String()
		}
	}
	return hit, n.Body, nil
}
