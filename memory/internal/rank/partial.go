package rank

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
)

// maxNamed is how many things a warning names.
const maxNamed = 3

func (s *search) warn(warning error) { s.warnings = append(s.warnings, warning) }

// warnOfQuery says which parts of the query do not count as they were typed.
func (s *search) warnOfQuery() {
	if len(s.Ignored) > 0 {
		s.warn(fault.New(fault.Invalid, "the search left out %s, since common words and signs do not count", someOf(s.Ignored)).
			Hint("put a common word in quotes to search for it"))
	}
	if len(s.Surplus) > 0 {
		s.warn(fault.New(fault.Limit, "the query has too many words, so the search left out all or the end of %s", someOf(s.Surplus)).
			Hint("search for fewer words"))
	}
	for _, kind := range s.Kinds {
		if !slices.ContainsFunc(searched, func(g group) bool { return g.named(kind) }) {
			s.warn(fault.New(fault.Invalid, "nothing is of the kind %s", someOf([]string{kind})).Hint("kind: takes code, commit, place, task, comment or episode"))
		}
	}
	for _, path := range s.Paths {
		if strings.ContainsAny(path, "*?") && !isPattern(path) {
			s.warn(fault.New(fault.Limit, "the path %s was taken as it is written, and not as a pattern", someOf([]string{path})).
				Hint("use at most %d stars and no braces; repeat path: for alternatives", maxStars))
		}
	}
}

// warnOfGaps names the texts that a search would cover, if they were indexed whole.
func (s *search) warnOfGaps() {
	if len(s.Phrases) == 0 {
		return
	}
	if s.covers(graph.File) && len(s.Authors) == 0 {
		large := s.x.Graph.Gaps.List(graph.LargeFile)
		if wanted := anyOf(s.Paths, pathMatches); wanted != nil {
			large = slices.DeleteFunc(large, func(path string) bool { return !wanted(strings.ToLower(path)) })
		}
		if len(large) > 0 {
			s.warn(fault.New(fault.Limit, "files above %d MiB are searched only by their paths: %s", index.MaxFileSize>>20, someOf(large)).
				Hint("search them with `git grep` in a clone"))
		}
	}
	if long := s.x.Graph.Gaps.List(graph.LongMessage); len(long) > 0 && s.covers(graph.Commit) {
		s.warn(fault.New(fault.Limit, "only the first %d KiB of these commits' messages are searched: %s", index.MaxMessageBytes>>10, someOf(long)).
			Hint("search them with `git log --grep` in a clone"))
	}
	if wide := s.x.Graph.Gaps.List(graph.WideCommit); len(wide) > 0 && len(s.Paths) > 0 && s.covers(graph.Commit) {
		s.warn(fault.New(fault.Limit, "path: selects no commit that changes more than %d files: %s", index.MaxChanged, someOf(wide)).
			Hint("`code log {repo} PATH` lists every commit that changed a path"))
	}
}

// someOf quotes the first few of a list, and counts the rest.
func someOf(all []string) string {
	var named []string
	for _, text := range all[:min(len(all), maxNamed)] {
		named = append(named, strconv.Quote(index.Gist(jailer.Mask(text))))
	}
	if more := len(all) - len(named); more > 0 {
		return strings.Join(named, ", ") + " and " + strconv.Itoa(more) + " more"
	}
	return strings.Join(named, ", ")
}
