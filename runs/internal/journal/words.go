package journal

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
)

const maxCommand = 64 << 10

// MaxName is the length of a step's or an event's name.
const MaxName = 200

// CheckCommand refuses a command that a record may not hold.
func CheckCommand(words []string) error {
	switch line := strings.Join(words, " "); {
	case len(words) == 0 || words[0] == "":
		return fault.New(fault.Usage, "there is no command to run").Hint("put the program and its arguments after --, or give --harness")
	case len(line) > maxCommand:
		return fault.New(fault.Limit, "the command is longer than the limit of %d KiB", maxCommand>>10).Hint("commit it as a script, and run that")
	case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
		return fault.New(fault.Invalid, "the command is not text").Hint("pass binary data in a file")
	case jailer.Mask(line) != line:
		return fault.New(fault.Denied, "the command holds a secret, and every reader of the repository would see it").Hint("take the credential out")
	}
	return nil
}

// CheckName does the same for the name of a step or an event.
func CheckName(what, name string) error {
	switch {
	case strings.TrimSpace(name) == "" || len(name) > MaxName || text.Line(name) != name:
		return fault.New(fault.Usage, "the name of %s must be one line of 1 to %d bytes", what, MaxName).Hint("give a short name, such as build")
	case jailer.Mask(name) != name:
		return fault.New(fault.Denied, "the name of %s holds a secret", what).Hint("give it another name")
	}
	return nil
}

var writesMemory = regexp.MustCompile(`\bmemory\s+(--json\s+)?(add|import)\b`)

// WithoutEpisodes gives what may be repeated of a command line. One that writes memory can hold an
// episode's text anywhere, also before a pipe, and a copy of that would outlive its being forgotten.
func WithoutEpisodes(line string) string {
	if writesMemory.MatchString(line) {
		return "a script that writes memory"
	}
	return line
}
