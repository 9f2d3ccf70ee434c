package diff

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// Limits on what git is asked.
const (
	maxRenameCandidates = 1000 // on each side, as git has it
	maxFilesForGit      = 2000
	maxSizeForGit       = "2m" // of a file whose lines it compares, for which it needs up to 80 times that in memory
	maxGitTime          = 10 * time.Second
)

// Source is objects, and a git that sees them.
type Source interface {
	object.Source
	// AskGit passes the output of a command that only reads to read.
	AskGit(ctx context.Context, c gitexec.Command, read func(*bufio.Reader) error) error
}

// question is what git is asked about two trees.
type question struct {
	from, to   object.ID
	similarity int // the percentage from which two files are one that was renamed
	edits      bool
}

type answer struct {
	renamedFrom map[string]string // by the new path
	edits       map[string][]Edit // by "OLD..NEW", the IDs of the two versions
	late        bool              // so it lacks the rest
}

var answers = memo.New[question](8<<20, func(a answer) (size int) {
	for _, edits := range a.edits {
		size += 150 + 32*cap(edits)
	}
	return size + 150*len(a.renamedFrom)
})

var errLate = errors.New("git took too long")

// ask keeps what git has said by the time limit, since one costly change must not fail a list of all Places.
func (q question) ask(ctx context.Context, src Source) (answer, error) {
	c := gitexec.Command{Settings: []string{"core.bigFileThreshold=" + maxSizeForGit},
		Args: []string{"diff-tree", "-r", "-z", "--raw", "--diff-filter=MR", fmt.Sprintf("-M%d%%", q.similarity), fmt.Sprint("-l", maxRenameCandidates)}}
	if q.edits {
		// With no context at all, git cuts off the files' ends first, and can then pair their lines differently.
		c.Args = append(c.Args, "--patch", "--unified=1", "--full-index")
	}
	c.Args = append(c.Args, q.from.String(), q.to.String())
	return answers.Get(q, func() (answer, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, maxGitTime, errLate)
		defer cancel()
		a := answer{renamedFrom: map[string]string{}, edits: map[string][]Edit{}}
		err := src.AskGit(ctx, c, func(out *bufio.Reader) error {
			if err := a.readRenames(out); err != nil {
				return err
			}
			return a.readEdits(out)
		})
		if a.late = errors.Is(err, errLate); a.late || err == io.EOF { //nolint:errorlint // only the output's own end counts
			return a, nil
		}
		return a, err
	})
}

// readRenames reads records such as ":MODE MODE ID ID R90", each followed by its paths, up to the empty one before the patch.
func (a answer) readRenames(out *bufio.Reader) error {
	var record []string
	for {
		field, err := out.ReadString(0)
		if err != nil || field == "\x00" {
			return err
		}
		switch record = append(record, field[:len(field)-1]); {
		case len(record) == 3:
			a.renamedFrom[record[2]], record = record[1], nil
		case len(record) == 2 && !strings.Contains(record[0], " R"):
			record = nil
		}
	}
}

// rangeLength is the part of a hunk's header that git leaves out for a single line.
var rangeLength = regexp.MustCompile(`,\d+`)

func (a answer) readEdits(out *bufio.Reader) error {
	var versions string
	var oldLine, newLine int
	for inHunk := false; ; {
		line, err := out.ReadString('\n')
		if err != nil {
			return err
		}
		switch sign := line[0]; {
		case sign == '@':
			if _, err := fmt.Sscanf(rangeLength.ReplaceAllString(line, ""), "@@ -%d +%d", &oldLine, &newLine); err != nil {
				return err
			}
			oldLine, newLine, inHunk = max(oldLine-1, 0), max(newLine-1, 0), true
		case strings.HasPrefix(line, "diff "):
			inHunk = false
		case strings.HasPrefix(line, "index "):
			versions, _, _ = strings.Cut(strings.TrimSpace(line[len("index "):]), " ")
			delete(a.edits, versions) // another path may have had the same change
		case !inHunk:
		case sign == ' ':
			oldLine, newLine = oldLine+1, newLine+1
		case sign == '-', sign == '+':
			edits := a.edits[versions]
			if len(edits) == 0 || edits[len(edits)-1].OldEnd != oldLine {
				edits = append(edits, Edit{Old: oldLine, New: newLine})
				a.edits[versions] = edits
			}
			if sign == '-' {
				oldLine++
			} else {
				newLine++
			}
			edits[len(edits)-1].OldEnd, edits[len(edits)-1].NewEnd = oldLine, newLine
		}
	}
}
