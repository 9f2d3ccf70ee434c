package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

const (
	maxPatternSize  = 512
	maxAlternatives = 64 // matching tries every combination of a pattern's {a,b} groups
)

// globs are valid doublestar patterns. One typed pattern becomes several, by a reading that errs on
// the safe side: wide where the pattern forbids, narrow where it permits.
type globs []string

func (g globs) match(name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

func (g globs) matchFolded(name string) bool { return len(g) > 0 && g.match(fold(name)) }

// fold gives one spelling to names that are the same file on macOS or Windows.
func fold(name string) string { return strings.ToLower(strings.ToUpper(norm.NFC.String(name))) }

// wideGlobs reads a path as .gitignore does: without a slash it matches at any depth, and it covers
// all that is inside a folder that it matches.
func wideGlobs(typed string) (globs, error) {
	glob, err := cleanGlob(typed)
	if err != nil {
		return nil, err
	}
	glob = fold(glob)
	if !strings.Contains(strings.TrimSuffix(typed, "/"), "/") && glob != "**" {
		glob = "**/" + glob
	}
	wide := withContents(glob)
	// Web frameworks name folders such as [id], and people paste those paths.
	if literal := strings.ReplaceAll(glob, "[", `\[`); literal != glob && !strings.Contains(glob, `\`) && doublestar.ValidatePattern(literal) {
		wide = append(wide, withContents(literal)...)
	}
	return wide, nil
}

// narrowGlobs reads a path from the top of the repository. It covers a folder's contents only when
// it names the folder outright, so *.md does not cover notes.md/run.sh.
func narrowGlobs(typed string) (globs, error) {
	glob, err := cleanGlob(typed)
	if err != nil {
		return nil, err
	}
	if folder, ok := strings.CutSuffix(glob, "/**"); ok || strings.HasSuffix(typed, "/") {
		return globs{folder + "/**/*"}, nil
	}
	if strings.ContainsAny(path.Base(glob), "*?") {
		return globs{glob}, nil
	}
	return withContents(glob), nil
}

// branchGlobs covers the branches that match, those below them, and the folders above them.
func branchGlobs(typed string) (globs, error) {
	glob, err := cleanGlob(strings.TrimPrefix(typed, "refs/heads/"))
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(glob, "refs/"):
		return nil, errors.New("must name branches; only maintainers can push tags in any case")
	case strings.ContainsAny(glob, " ~:"):
		return nil, errors.New("holds a space, ~ or :, which no branch name can; write several patterns as [one, two]")
	}
	glob = fold(glob)
	covered := withContents(glob)
	// Under a pattern such as */stable every name is a possible folder, and no Place could be opened.
	if top, _, _ := strings.Cut(glob, "/"); !strings.ContainsAny(top, "*?") {
		for folder := path.Dir(glob); folder != "."; folder = path.Dir(folder) {
			if doublestar.ValidatePattern(folder) && !strings.Contains(folder, "**") {
				covered = append(covered, folder)
			}
		}
	}
	return covered, nil
}

func withContents(glob string) globs {
	if glob == "**" {
		return globs{glob}
	}
	glob = strings.TrimSuffix(glob, "/**")
	return globs{glob, glob + "/**"}
}

// cleanGlob drops what only decorates a pattern, and refuses one that could not match as intended.
func cleanGlob(typed string) (string, error) {
	if err := checkGlob(typed); err != nil {
		return "", err
	}
	var segments []string
	for segment := range strings.SplitSeq(typed, "/") {
		switch rest := strings.TrimLeft(segment, "*"); {
		case segment == "" || segment == ".":
		case segment == "..":
			return "", errors.New(`holds ".."; write the path from the top of the repository`)
		case strings.HasPrefix(segment, "**") && rest != "":
			segments = append(segments, "**", "*"+rest) // src/**.go is meant as src/**/*.go
		default:
			segments = append(segments, segment)
		}
	}
	glob := strings.Join(segments, "/")
	switch {
	case glob == "":
		return "", errors.New(`names nothing; write "**" for everything`)
	case !doublestar.ValidatePattern(glob):
		return "", errors.New("is not a valid pattern; close each [ and {")
	}
	return glob, nil
}

func checkGlob(typed string) error {
	unescaped := strings.NewReplacer(`\[`, "", `\]`, "", `\{`, "", `\}`, "").Replace(typed)
	switch {
	case len(typed) > maxPatternSize:
		return fmt.Errorf("is longer than %d bytes", maxPatternSize)
	case strings.Contains(unescaped, `\`):
		return errors.New("holds a backslash; separate folders with /")
	case strings.ContainsFunc(typed, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New("holds a line break or an invisible character; write one pattern per item")
	case strings.ContainsAny(typed, "“”‘") || strings.HasSuffix(typed, "’"):
		return errors.New(`holds curly quotes; use "`)
	case typed == "" || typed[0] == '!':
		return errors.New("cannot be negated or empty; list what should match")
	case typed[0] == '^' || strings.HasSuffix(typed, "$") || strings.Contains(typed, "|"):
		return errors.New("looks like a regular expression; write a glob, such as src/**/*.{c,h}")
	case strings.Contains(typed, ", ") || (strings.Contains(typed, ",") && !strings.Contains(typed, "{")):
		return errors.New("holds a comma; write several patterns as [one, two], and alternatives as {a,b} without spaces")
	case typed[0] == '-' || strings.Contains(typed, " - "):
		return errors.New(`holds a list's "-"; align the items, with a space after each "-"`)
	case alternatives(unescaped) > maxAlternatives:
		return fmt.Errorf("has more than %d combinations of {a,b}; split it", maxAlternatives)
	}
	return nil
}

// alternatives bounds from above the number of patterns that the braces stand for.
func alternatives(glob string) int {
	total := 1
	for _, group := range strings.Split(glob, "{")[1:] {
		total = min(total*max(2, strings.Count(group, ",")+1), maxAlternatives+1)
	}
	return total
}
