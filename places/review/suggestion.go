package review

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Suggestion is what a comment would put in the place of its line.
type Suggestion struct {
	Above, Below int      // further lines that it replaces
	Lines        []string // none, to delete them
	Remark       string   // the comment without it
}

// SuggestionView is a suggestion beside the latest revision.
type SuggestionView struct {
	Suggestion
	Replaces  []string // the lines as they were when its thread began, quoted
	Fits      bool     // the latest revision still has exactly those
	AppliedIn int      // a revision
}

// fence opens a block of code. Its second part is the block's language.
var fence = regexp.MustCompile("^(`{3,})\\s*([^`]*?)\\s*$")

// suggestionLanguage may have a range, as in suggestion:-1+2.
var suggestionLanguage = regexp.MustCompile(`^suggestion(?::-(\d{1,3})\+(\d{1,3}))?$`)

// ParseSuggestion finds the first fenced block of a comment whose language is "suggestion". One inside another block is only an example.
func ParseSuggestion(comment string) (_ Suggestion, found bool) {
	if !strings.Contains(comment, "suggestion") {
		return Suggestion{}, false
	}
	lines := splitLines([]byte(comment))
	for start := 0; start < len(lines); start++ {
		opening := fence.FindStringSubmatch(lines[start])
		if opening == nil {
			continue
		}
		length := slices.IndexFunc(lines[start+1:], func(line string) bool {
			closing := fence.FindStringSubmatch(line)
			return closing != nil && len(closing[1]) >= len(opening[1]) && closing[2] == ""
		})
		if length < 0 {
			break
		}
		end := start + 1 + length
		if language := suggestionLanguage.FindStringSubmatch(opening[2]); language != nil {
			above, _ := strconv.Atoi(language[1])
			below, _ := strconv.Atoi(language[2])
			return Suggestion{above, below, lines[start+1 : end], strings.TrimSpace(strings.Join(slices.Concat(lines[:start], lines[end+1:]), "\n"))}, true
		}
		start = end
	}
	return Suggestion{}, false
}

// around returns the lines that the suggestion covers if it is on a line, counted from 1. It is nil if the file lacks some.
func (s Suggestion) around(line int, file []string) []string {
	if line <= s.Above || line+s.Below > len(file) {
		return nil
	}
	return file[line-1-s.Above : line+s.Below]
}

// fit compares the lines that a suggestion was written for with those where its thread is now.
func (f *fileChange) fit(s Suggestion, writtenOn int, thread *CommentView) *SuggestionView {
	was, out := s.around(writtenOn, f.before), &SuggestionView{Suggestion: s}
	for _, line := range was {
		out.Replaces = append(out.Replaces, quote(line))
	}
	out.Fits = was != nil && !thread.Outdated && (f.same || slices.Equal(was, s.around(thread.Line, f.after)))
	return out
}

// Apply commits a comment's suggestion to its Place as a new revision, and resolves its thread.
func Apply(ctx context.Context, s *places.Store, by identity.Principal, name, comment string) (places.Place, error) {
	if by.Run != "" {
		return places.Place{}, fault.New(fault.Denied, "a run cannot move the branch that it works on").Hint("make the edit in the run's own files")
	}
	return chain.Retry(func() (places.Place, error) {
		at, p, err := s.FindOpen(name, "")
		if err != nil {
			return p, err
		}
		if at.Follows() { // the home would take it for a push, and not know who wrote it
			return p, at.AtHome("apply a suggestion")
		}
		c, err := view(ctx, s, p, comment)
		if err != nil {
			return p, err
		}
		if err := checkApplies(c); err != nil {
			return p, err
		}
		objects := s.Repo.NewQuarantine()
		defer objects.Close()
		head, err := commitSuggestion(objects, by, p.Head, c)
		if err != nil {
			return p, err
		}
		return places.Suggested{Comment: c.ID, Thread: cmp.Or(c.ReplyTo, c.ID), Author: c.Author, Objects: objects, Head: head}.Revise(ctx, s, by, p)
	})
}

func checkApplies(c CommentView) error {
	switch s := c.Suggestion; {
	case s == nil:
		return fault.New(fault.Invalid, "comment %s suggests no change", c.ID).
			Hint("a suggestion is a fenced block with the language `suggestion`, in a thread on a line of the Place's own version")
	case s.AppliedIn > 0:
		return fault.New(fault.Conflict, "the suggestion has been applied already, in revision %d", s.AppliedIn).Hint("fetch the branch to get it")
	case s.Replaces == nil:
		return fault.New(fault.Invalid, "the suggestion covers lines that %s does not have, or the file is too large", c.Path).Hint("make the edit by hand")
	case !s.Fits:
		return fault.New(fault.Conflict, "those lines of %s have changed since the suggestion's thread began", c.Path).Hint("make the edit by hand, or ask for a new suggestion")
	}
	return nil
}

func commitSuggestion(objects *refs.Quarantine, by identity.Principal, head object.ID, c CommentView) (none object.ID, err error) {
	node, err := nodeAt(objects, head, c.Path)
	if err != nil {
		return none, err
	}
	content, err := change.ReadSmall(objects, node)
	if err != nil {
		return none, err
	}
	if !node.IsFile() || !utf8.Valid(content) || object.IsBinary(content) {
		return none, fault.New(fault.Invalid, "%s is not a file of UTF-8 text", c.Path).Hint("make the edit by hand")
	}
	edited := c.Suggestion.edit(content, c.Line)
	if bytes.Equal(edited, content) {
		return none, fault.New(fault.Conflict, "the suggestion would not change %s", c.Path).Hint("resolve its thread instead")
	}
	message := fmt.Sprintf("Apply a suggestion to %s\n\nSuggested-by: %s\n", text.Line(c.Path), c.Author.Name)
	return change.CommitFile(objects, by.Signer, head, c.Path, edited, message)
}

// edit keeps the file's kind of line break, and its lack of a last one.
func (s Suggestion) edit(content []byte, line int) []byte {
	lines := slices.Collect(bytes.Lines(content))
	from, to, lineBreak := line-1-s.Above, line+s.Below, "\n"
	if bytes.HasSuffix(lines[max(min(from, len(lines)-2), 0)], []byte("\r\n")) {
		lineBreak = "\r\n"
	}
	replacement := strings.Join(s.Lines, lineBreak)
	if len(s.Lines) > 0 && bytes.HasSuffix(lines[to-1], []byte("\n")) {
		replacement += lineBreak
	}
	return bytes.Join(slices.Replace(lines, from, to, []byte(replacement)), nil)
}
