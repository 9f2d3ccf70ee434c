package trace

import (
	"bufio"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxPattern = 1000
	// maxMatchText is how much of a matching line is kept.
	maxMatchText = 10_000
)

// GrepQuery selects lines as `git grep` does. Binary files have none.
type GrepQuery struct {
	Commit      object.ID
	Pattern     string
	Regex       bool // as with -P; otherwise the pattern is plain text
	IgnoreCase  bool
	Path        string // a file, a folder, or a pattern in which * also matches a slash
	Skip, Count int
}

// Match is a line that matches.
type Match struct {
	Path string
	Line int
	Text string
	Cut  int // bytes left off its end
}

// Grep lists the matching lines, in order of path.
func (t *Tracer) Grep(ctx context.Context, q GrepQuery) (matches []Match, err error) {
	c, err := q.command()
	if err != nil {
		return nil, err
	}
	err = t.AskGit(ctx, c, func(out *bufio.Reader) error {
		for seen := 0; len(matches) < q.Count; seen++ {
			m, err := readMatch(out)
			if err != nil {
				return unlessEnd(err)
			}
			if seen >= q.Skip {
				matches = append(matches, m)
			}
		}
		return nil
	})
	failure, failed := errors.AsType[*gitexec.Error](err)
	switch {
	case failed && failure.Status == 1 && failure.Stderr == "": // nothing matches
		return nil, nil
	case failed && q.Regex && isAboutPattern(failure.Stderr):
		reason := strings.TrimSpace(failure.Stderr[strings.LastIndex(failure.Stderr, ": ")+1:])
		return nil, fault.New(fault.Invalid, "git cannot use the regular expression: %s", reason).Hint("correct or simplify it, or search for plain text")
	}
	return matches, err
}

// isAboutPattern knows git's words for an expression that is wrong, that takes too long, or that it was built without.
func isAboutPattern(complaint string) bool {
	return strings.HasPrefix(complaint, "fatal: In '-' at") || strings.Contains(complaint, "pcre2") || strings.Contains(complaint, "PCRE")
}

func (q GrepQuery) command() (gitexec.Command, error) {
	if q.Pattern == "" || len(q.Pattern) > maxPattern || strings.ContainsAny(q.Pattern, "\r\n\x00") {
		return gitexec.Command{}, fault.New(fault.Invalid, "the pattern must be one line of 1 to %d bytes", maxPattern).Hint("search for a part of one line")
	}
	syntax := "--fixed-strings"
	if q.Regex {
		syntax = "--perl-regexp"
	}
	args := []string{"grep", "-z", "-n", "-I", syntax, "-f", "-"}
	if q.IgnoreCase {
		args = append(args, "--ignore-case")
	}
	args = append(args, q.Commit.String(), "--")
	if path := strings.TrimLeft(strings.TrimPrefix(q.Path, "./"), "/"); path != "" && path != "." {
		// Git takes no further magic after these. With the second, **/ also stands for no folder, as in the policy's paths.
		if args = append(args, ":(top)"+path); strings.Contains(path, "**/") {
			args = append(args, ":(top,glob)"+path)
		}
	}
	// In the C locale, only the letters of ASCII have a case.
	return gitexec.Command{Args: args, Env: []string{"LC_ALL=C.UTF-8"}, Stdin: strings.NewReader(q.Pattern + "\n")}, checkPath(q.Path)
}

// readMatch reads COMMIT:PATH, the line's number and its text.
func readMatch(out *bufio.Reader) (m Match, err error) {
	var fields [2]string
	for i := range fields {
		if fields[i], err = out.ReadString(0); err != nil {
			return m, err
		}
		fields[i] = strings.TrimSuffix(fields[i], "\x00")
	}
	_, m.Path, _ = strings.Cut(fields[0], ":")
	if m.Line, err = strconv.Atoi(fields[1]); err != nil {
		return m, err
	}
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		if piece, err = out.ReadSlice('\n'); err == nil {
			piece = piece[:len(piece)-1]
		}
		kept := min(len(piece), maxMatchText-len(m.Text))
		m.Text, m.Cut = m.Text+string(piece[:kept]), m.Cut+len(piece)-kept
	}
	return m, err
}

// Paths passes the path of each of a commit's files to use, in git's order.
func (t *Tracer) Paths(ctx context.Context, commit object.ID, use func(path string) error) error {
	return t.records(ctx, gitexec.Command{Args: []string{"ls-tree", "-r", "-z", "--name-only", commit.String()}}, 0, use)
}
