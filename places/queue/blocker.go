package queue

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
)

const (
	quotedOutputLines = 10
	quotedLineBytes   = 500
)

// Blocker is one reason why a Place cannot land, with the step that clears it.
type Blocker struct {
	fault.Error
	output string // of the check that failed
}

// refusal quotes the end of the output after the cause.
func (b Blocker) refusal() *fault.Error {
	return b.WithCause("%s%s", b.Cause, lastLines(b.output))
}

// For is the blocker's whole text, with the repository's name in its hint.
func (b Blocker) For(repo string) string { return fault.Repo.In(b.refusal(), repo).Error() }

func (b Blocker) String() string { return b.refusal().Error() }

func lastLines(output string) (quoted string) {
	lines := slices.Collect(strings.Lines(strings.TrimSpace(output)))
	for _, line := range lines[max(len(lines)-quotedOutputLines, 0):] {
		quoted += "\n  | " + text.Block(strings.TrimRight(line[:min(len(line), quotedLineBytes)], "\r\n"))
	}
	return quoted
}
