package memory

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/memory/internal/anchor"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxCitedFileSize = 4 << 20
	maxCitations     = 32
	maxCitedBytes    = 256 << 10 // in all the ranges of one episode
)

// span is a file, with no lines for the whole of it.
type span struct {
	path     string
	from, to int
}

func (s span) String() string {
	switch s.from {
	case 0:
		return s.path
	case s.to:
		return s.path + ":" + strconv.Itoa(s.from)
	}
	return s.path + ":" + strconv.Itoa(s.from) + "-" + strconv.Itoa(s.to)
}

var lineRange = regexp.MustCompile(`^(?s)(.*):(\d+)(?:-(\d+))?$`)

// quoted is a user's word, fit to repeat in an error.
func quoted(typed string) string { return strconv.Quote(jailer.Mask(index.Gist(typed))) }

func cleanPath(typed string) string { return strings.TrimPrefix(path.Clean(typed), "/") }

func parseSpan(typed string) (span, error) {
	s, invalid := span{path: typed}, false
	if parts := lineRange.FindStringSubmatch(strings.TrimSpace(typed)); parts != nil {
		s.path = parts[1]
		s.from, _ = strconv.Atoi(parts[2]) // too many digits give the largest number, which is past any file's end
		if s.to = s.from; parts[3] != "" {
			s.to, _ = strconv.Atoi(parts[3])
		}
		invalid = s.from < 1 || s.to < s.from
	}
	s.path = cleanPath(s.path)
	switch {
	case invalid:
		return s, fault.New(fault.Invalid, "%s is no range of lines", quoted(typed)).Hint("count lines from 1, and give the first before the last: main.go:10-20")
	case s.path == "." || s.path == "" || s.path == ".." || strings.HasPrefix(s.path, "../") || !utf8.ValidString(s.path):
		return s, fault.New(fault.Invalid, "%s is no path in the repository", quoted(typed)).Hint("give it from the repository's top, such as src/main.go:10-20")
	}
	return s, nil
}

func (m *Store) cite(d Draft, head object.ID) (citations []record.Citation, err error) {
	if len(d.Cite) > maxCitations {
		return nil, fault.New(fault.Limit, "the episode has %d citations, and the limit is %d", len(d.Cite), maxCitations).Hint("split it into several")
	}
	if d.Files == nil {
		d.Files = func(path string) ([]byte, error) { return m.readCitable(head, path) }
	}
	size := 0
	for _, typed := range d.Cite {
		s, err := parseSpan(typed)
		if err != nil {
			return nil, err
		}
		content, err := d.Files(s.path)
		if err != nil {
			return nil, err
		}
		if len(content) > maxCitedFileSize {
			return nil, tooLargeToCite(s.path)
		}
		a, err := s.anchor(content)
		if err != nil {
			return nil, err
		}
		if size += len(a.Text); size > maxCitedBytes {
			return nil, fault.New(fault.Limit, "the cited lines are past the limit of %d KiB", maxCitedBytes>>10).Hint("cite fewer lines, or the whole file by its path alone")
		}
		citations = append(citations, record.Citation{Path: s.path, Commit: head, Anchor: a})
	}
	return citations, nil
}

func (s span) anchor(content []byte) (anchor.Anchor, error) {
	if s.from == 0 {
		return anchor.Whole(string(content)), nil
	}
	if object.IsBinary(content) {
		return anchor.Anchor{}, fault.New(fault.Invalid, "%s is a binary file, which has no lines", quoted(s.path)).Hint("cite it by its path alone")
	}
	if lines := anchor.Read(string(content)).Lines; s.to > lines {
		return anchor.Anchor{}, fault.New(fault.Invalid, "line %d is past the end of %s, which has %d lines", s.to, quoted(s.path), lines).
			Hint("cite lines that it has; for a file as a Place has it, add --place")
	}
	a := anchor.Range(string(content), s.from, s.to)
	if strings.TrimSpace(a.Text) == "" {
		return a, fault.New(fault.Invalid, "%s holds only blank lines", quoted(s.String())).Hint("cite the lines that the episode is about")
	}
	return a, nil
}

// readCitable reads a file of a commit, or says why it cannot be cited.
func (m *Store) readCitable(commit object.ID, path string) ([]byte, error) {
	node, err := object.LookupAt(m.config.Repo, commit, path)
	switch {
	case err != nil:
		return nil, err
	case !node.Exists():
		return nil, fault.New(fault.NotFound, "there is no file %s", quoted(path)).
			Hint("write PATH or PATH:FROM-TO from the repository's top; for a file that only a Place has, push it and add --place")
	case !node.HasBlob():
		return nil, fault.New(fault.Invalid, "%s is a folder or a submodule", quoted(path)).Hint("name a file in it")
	}
	if _, size, err := m.config.Repo.Stat(node.ID); err != nil {
		return nil, err
	} else if size > maxCitedFileSize {
		return nil, tooLargeToCite(path)
	}
	return object.ReadAs(m.config.Repo, node.ID, object.KindBlob)
}

func tooLargeToCite(path string) error {
	return fault.New(fault.Limit, "%s is past the limit of %d MiB for a cited file", quoted(path), maxCitedFileSize>>20).Hint("name it in the text instead")
}
