package docs

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write docs/reference/commands.md from the binary's man page")

const referenceIntro = `# Commands

<!-- Generated from the table of commands. Do not edit it; run: go test ./test/docs -run Reference -update -->

This page has the same text as ` + "`bailey COMMAND --help`" + `. [Send commands to a forge](../guides/commands.md) explains what all commands have in
common: how to choose the forge and the key, JSON output, and the exit status.

`

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	path, want := root+"/docs/reference/commands.md", reference(readCommands(t))
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is out of date; run: go test ./test/docs -run Reference -update", path)
	}
}

// reference gives a section to each first word, in alphabetical order, and keeps the table's order within one.
func reference(commands []command) string {
	noun := func(c command) string { return strings.Fields(c.name)[0] }
	slices.SortStableFunc(commands, func(a, b command) int { return strings.Compare(noun(a), noun(b)) })
	var index []string
	var body strings.Builder
	for i, c := range commands {
		if i == 0 || noun(c) != noun(commands[i-1]) {
			index = append(index, fmt.Sprintf("[%s](#%[1]s)", noun(c)))
			fmt.Fprintf(&body, "\n## %s\n", noun(c))
		}
		if c.name != noun(c) {
			fmt.Fprintf(&body, "\n### %s\n", c.name)
		}
		fmt.Fprintf(&body, "\n```\n%s\n```\n\n%s\n", c.usage, asMarkdown(c.description))
		if len(c.parameters) > 0 {
			body.WriteString("\n")
		}
		for _, p := range c.parameters {
			fmt.Fprintf(&body, "- `%s`: %s\n", p.synopsis, asMarkdown(p.help))
		}
	}
	return referenceIntro + strings.Join(index, " ·\n") + "\n" + body.String()
}

var codeSpanOrMarkup = regexp.MustCompile("`[^`]*`|[*<]")

// asMarkdown keeps the help's own code spans, and escapes what Markdown would take for emphasis or HTML.
func asMarkdown(text string) string {
	return codeSpanOrMarkup.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '`' {
			return found
		}
		return `\` + found
	})
}
