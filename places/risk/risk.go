// Package risk says which changed files a reviewer should read first, and which they can fold away.
//
// It goes by names and by simple counts, so it only orders attention. It decides nothing that the policy does.
package risk

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/jailer/policy"
)

// Kind is why a file is risky. A greater Kind is graver.
type Kind int

// The kinds of risk.
const (
	None Kind = iota
	WeakenedTest
	DeletedTest
	Dependencies
	CheckInput // decides what the checks run
	Instructions
	CI
	Policy
)

func (k Kind) String() string {
	return [...]string{"", "weakened-test", "deleted-test", "dependencies", "check-input", "agent-instructions", "ci", "policy"}[k]
}

// File is one changed path. For a rename, classify both paths, with Deleted unset, and take the greater Kind.
type File struct {
	Path    string
	Deleted bool
	// Old and New are its content, which matters only where [IsTest] holds. Old is nil for a new file.
	Old, New []byte
}

// Of classifies a file, given the checks of the trunk's policy.
func Of(f File, checks []policy.Check) Kind {
	name := fold(f.Path)
	switch {
	case within(name, ".bailey"):
		return Policy
	case within(name, ciPaths...) || named(name, ciFiles):
		return CI
	case within(name, instructionPaths...) || strings.Contains(name, "/.agents/") || named(name, instructionFiles):
		return Instructions
	case slices.ContainsFunc(checks, func(c policy.Check) bool { return feeds(name, c.Run) }):
		return CheckInput
	case named(name, manifests) || named(name, lockFiles):
		return Dependencies
	case IsTest(name) && f.Deleted:
		return DeletedTest
	case IsTest(name) && f.Old != nil && weakened(f.Old, f.New):
		return WeakenedTest
	}
	return None
}

// IsTest reports whether a path is named like a test, or its data.
func IsTest(file string) bool {
	return inFolder(fold(file), testFolders) || named(fold(file), testFiles)
}

// Generated reports whether a tool probably wrote a file, given its first kilobyte or more.
// Anyone can write the mark that says so, so a risky file should stay in view all the same.
func Generated(file string, start []byte) bool {
	name := fold(file)
	return named(name, lockFiles) || named(name, generatedFiles) || inFolder(name, generatedFolders) ||
		marks().generated.Match(start[:min(len(start), 1024)])
}

// fold reads a path as a checkout might: in any letter case, and with a backslash for a slash.
func fold(file string) string {
	return strings.ToLower(strings.ToUpper(strings.ReplaceAll(file, `\`, "/")))
}

func within(name string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(name+"/", root+"/") })
}

func inFolder(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.Contains("/"+name, "/"+folder+"/") })
}

func named(name string, patterns []string) bool {
	base := path.Base(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, base)
		return matches
	})
}

// feeds reports whether a command names the file, or a tool that reads it.
func feeds(name, command string) bool {
	words := strings.FieldsFunc(fold(command), func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()<>'\"`=", r) })
	return slices.ContainsFunc(words, func(word string) bool { return path.Clean(word) == name || named(name, toolFiles[path.Base(word)]) })
}

func weakened(before, after []byte) bool {
	count := func(mark *regexp.Regexp, content []byte) (n int) {
		for line := range bytes.Lines(content) {
			if line = bytes.TrimSpace(line); !marks().comment.Match(line) && mark.Match(line) {
				n++
			}
		}
		return n
	}
	return count(marks().assertion, after) < count(marks().assertion, before) || count(marks().skip, after) > count(marks().skip, before)
}

var marks = sync.OnceValue(func() (m struct{ generated, comment, assertion, skip *regexp.Regexp }) {
	m.generated = regexp.MustCompile(`(?im)^\W*(code generated .*do not edit|@generated\b|(this file (is|was) )?(auto-?|automatically )generated\b)`)
	m.comment = regexp.MustCompile(`^(//|/\*|#($|[^\[]))`)
	m.assertion = regexp.MustCompile(`(?i)assert|expect|\brequire\.|\bshould\b|\bt\.(error|fatal|fail)|^(func|def|fn) test|^(it|test)\(|^@test|^#\[test`)
	m.skip = regexp.MustCompile(`(?i)[.@]skip|\.only\(|\bxfail\b|^x(it|describe|test)\b|^@(ignore|disabled)|^#\[ignore`)
	return m
})
