package yamlfile

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/bailey-forge/bailey/internal/text"
)

// Mistake is one thing wrong with a file. Its message is safe for a terminal, and repeats at
// most a short word of the file, which may hold a secret.
type Mistake struct {
	Line    int // from 1
	Message string
}

// Mistakes are in the order of the file.
type Mistakes []Mistake

func (m Mistakes) Error() string {
	lines := make([]string, len(m))
	for i, mistake := range m {
		lines[i] = fmt.Sprintf("line %d: %s", mistake.Line, mistake.Message)
	}
	return strings.Join(lines, "\n")
}

const maxRepeated = 120

var longWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\s'"]{20,}`) })

// Redact makes a word of the file, or a library's message about it, fit to repeat.
func Redact(s string) string {
	s = longWord().ReplaceAllString(s, "...")
	if len(s) > maxRepeated {
		s = strings.ToValidUTF8(s[:maxRepeated], "") + "..."
	}
	return text.Line(s)
}

// nearest returns the known word that the typed one probably meant, or "".
func nearest(typed string, known []string) string {
	best, fewest := "", 2+len(typed)/4
	for _, word := range known {
		edits := levenshtein.ComputeDistance(typed, word)
		if len(typed) >= 4 && (strings.Contains(word, typed) || strings.Contains(typed, word)) {
			edits = min(edits, 2)
		}
		if edits < fewest {
			best, fewest = word, edits
		}
	}
	return best
}
