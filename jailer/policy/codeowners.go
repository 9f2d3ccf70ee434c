package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// CodeOwnersPaths are where a branch may keep its CODEOWNERS. The first that exists counts.
var CodeOwnersPaths = []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"}

// MaxCodeOwnersSize is the size in bytes of the largest CODEOWNERS that is read.
const MaxCodeOwnersSize = 3 << 20

// IsCodeOwners reports whether a path is one of [CodeOwnersPaths].
func IsCodeOwners(path string) bool { return slices.Contains(CodeOwnersPaths, path) }

// CodeOwners is a valid CODEOWNERS file.
type CodeOwners struct{ rules []ownerRule }

type ownerRule struct {
	paths  globs
	owners []string
}

var (
	// ownerSyntax allows @name, @organization/name and an email address.
	ownerSyntax = regexp.MustCompile(`^(@([\w.-]+/)*[\w.-]+|[\w.+-]+@[\w.-]+)$`)
	// ownerWord is a run of characters in which a backslash can escape a space.
	ownerWord = regexp.MustCompile(`(\\.|\S)+`)
	// sectionStart begins one of GitLab's sections, which change what the lines below them mean.
	sectionStart = regexp.MustCompile(`^\^?\[[^]]*\](\[\d+\])?(\s|$)`)
)

// ParseCodeOwners reads a file in GitHub's syntax. The error is always [Mistakes].
// A line that cannot be read is not skipped, since that would leave its paths without an owner.
func ParseCodeOwners(saved []byte) (*CodeOwners, error) {
	var file CodeOwners
	var mistakes Mistakes
	for i, line := range strings.Split(strings.TrimPrefix(string(saved), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		rule, err := parseOwnerRule(line)
		if err != nil {
			mistakes = append(mistakes, Mistake{Line: i + 1, Message: err.Error()})
		}
		file.rules = append(file.rules, rule)
	}
	if mistakes != nil {
		return nil, mistakes
	}
	return &file, nil
}

func parseOwnerRule(line string) (rule ownerRule, err error) {
	if sectionStart.MatchString(line) {
		return rule, errors.New("sections are not supported; give each pattern its owners")
	}
	words := ownerWord.FindAllString(line, -1)
	for _, owner := range words[1:] {
		if owner[0] == '#' {
			break
		}
		if !ownerSyntax.MatchString(owner) {
			return rule, errors.New(`an owner must be written as @user or @organization/group, and a space in a path as "\ "`)
		}
		rule.owners = append(rule.owners, owner)
	}
	rule.paths, err = ownerGlobs(words[0])
	return rule, err
}

// ownerGlobs reads a pattern as .gitignore does, except that docs/* does not reach into the folders of docs.
func ownerGlobs(typed string) (globs, error) {
	switch {
	case len(typed) > maxPatternSize:
		return nil, fmt.Errorf("the pattern is longer than %d bytes", maxPatternSize)
	case !utf8.ValidString(typed):
		return nil, errors.New("the pattern is not UTF-8")
	case typed[0] == '!':
		return nil, errors.New("a pattern cannot be negated; a later line with no owners exempts its paths")
	}
	glob := strings.Trim(typed, "/")
	if glob == "" {
		return nil, errors.New(`the pattern names nothing; write "*" for everything`)
	}
	if !strings.Contains(strings.TrimSuffix(typed, "/"), "/") {
		glob = "**/" + glob
	}
	var all globs
	// Brackets can be a set of characters, or the name of a folder such as [id].
	for _, reading := range slices.Compact([]string{escape(glob, "{}"), escape(glob, "{}[]")}) {
		switch {
		case !doublestar.ValidatePattern(reading):
		case strings.HasSuffix(typed, "/"):
			all = append(all, reading+"/**/*")
		case strings.HasSuffix(reading, "/*"):
			all = append(all, reading)
		case strings.HasSuffix(reading, "/**"):
			all = append(all, reading+"/*")
		default:
			all = append(all, reading, reading+"/**/*")
		}
	}
	if all == nil {
		return nil, errors.New("the pattern is not valid")
	}
	return all, nil
}

// escape puts a backslash before each of the special characters that has none.
func escape(glob, special string) string {
	var out strings.Builder
	escaped := false
	for _, r := range glob {
		if !escaped && strings.ContainsRune(special, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		escaped = !escaped && r == '\\'
	}
	return out.String()
}

// Of returns the owners on the last line that matches a file, as they are written. The approval of any one of them is enough.
func (c *CodeOwners) Of(path string) []string {
	for _, rule := range slices.Backward(c.rules) {
		if rule.paths.match(path) {
			return rule.owners
		}
	}
	return nil
}
