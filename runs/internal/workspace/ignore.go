package workspace

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	ignoreFile = ".gitignore"
	// maxIgnoreSize is for all such files on the way to a folder together.
	maxIgnoreSize = 1 << 20
)

// ignoreRule is one line of a .gitignore, as gitignore(5) describes it.
type ignoreRule struct {
	base, glob                 string // base is its file's folder, with a final slash
	negated, folders, anchored bool
}

type ignoreRules []ignoreRule

var gitToDoublestar = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

// with adds the rules of the .gitignore in a folder. It may overwrite those that were added for another folder.
func (rules ignoreRules) with(base, content string) ignoreRules {
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		line = strings.TrimRight(line, "\r\n")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		rule := ignoreRule{base: base}
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.folders = strings.CutSuffix(line, "/")
		rule.anchored, rule.glob = strings.Contains(line, "/"), gitToDoublestar.Replace(strings.TrimPrefix(line, "/"))
		if strings.HasSuffix(rule.glob, "/**") {
			rule.glob += "/*" // what is inside the folder, and not the folder
		}
		if doublestar.ValidatePattern(rule.glob) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (rules ignoreRules) ignore(path string, isFolder bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for _, rule := range slices.Backward(rules) {
		subject := name
		if rule.anchored {
			subject = path[len(rule.base):]
		}
		if (isFolder || !rule.folders) && doublestar.MatchUnvalidated(rule.glob, subject) {
			return !rule.negated
		}
	}
	return false
}
