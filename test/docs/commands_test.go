package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

var (
	// What follows the client's or ssh's own words, up to a command that a run is given or the end of this one.
	invocation = regexp.MustCompile(`(?m)(?:(?:^|[ (])bailey(?: bailey)?|ssh (?:-p \d+ )?\S*HOST) "?([a-z].*?)(?: -- | [|#<>&]|\)|$)`)
	flagName   = regexp.MustCompile(`--[a-z][a-z-]*`)
)

// command is one section of the binary's man page, which is generated from the table of commands.
type command struct {
	name, usage, description string
	parameters               []parameter
}

type parameter struct{ synopsis, help string }

func readCommands(t *testing.T) (commands []command) {
	roff := rig.Run(t, exec.Command(rig.Binary(t), "manual")).OK()
	_, roff, _ = strings.Cut(roff, "\n.SH COMMANDS")
	roff, _, _ = strings.Cut(roff, "\n.SH ")
	unescape := strings.NewReplacer(`\&`, "", `\-`, "-", `\(dq`, `"`, `\e`, `\`).Replace
	for _, section := range strings.Split(unescape(roff), "\n.SS ")[1:] {
		parts := strings.Split(section, "\n.TP\n")
		name, rest, _ := strings.Cut(parts[0], "\n.B ")
		usage, description, _ := strings.Cut(rest, "\n.PP\n")
		c := command{name: name, usage: strings.ReplaceAll(usage, "\n", " "), description: strings.ReplaceAll(description, "\n.PP\n", "\n\n")}
		for _, part := range parts[1:] {
			synopsis, help, _ := strings.Cut(part, "\n")
			c.parameters = append(c.parameters, parameter{strings.TrimSpace(synopsis), help})
		}
		commands = append(commands, c)
	}
	return commands
}

// manual has the flags of each command.
type manual map[string][]string

func readManual(t *testing.T) manual {
	commands := manual{"help": nil}
	for _, c := range readCommands(t) {
		commands[c.name] = append(flagName.FindAllString(c.usage, -1), "--json", "--help", "--forge", "--identity")
		for _, p := range c.parameters {
			commands[c.name] = append(commands[c.name], flagName.FindString(p.synopsis))
		}
	}
	return commands
}

// find names the command that a line starts with, if any.
func (m manual) find(line string) (name string) {
	for known := range m {
		if strings.HasPrefix(line+" ", known+" ") && len(known) > len(name) {
			name = known
		}
	}
	return name
}

// startsLikeACommand is for tables and prose, which leave out the word bailey.
func (m manual) startsLikeACommand(span string) bool {
	noun, rest, _ := strings.Cut(span, " ")
	for known := range m {
		if strings.HasPrefix(known+" ", noun+" ") {
			return rest != "" && (known == noun || rest[0] >= 'a' && rest[0] <= 'z')
		}
	}
	return false
}

func TestEachCommandAndFlagThatIsShownExists(t *testing.T) {
	t.Parallel()
	commands, checked := readManual(t), 0
	for path, p := range readPages(t) {
		lines := slices.DeleteFunc(slices.Clone(p.spans), func(span string) bool { return !commands.startsLikeACommand(span) })
		for _, code := range slices.Concat(p.spans, p.blocks["sh"]) {
			for _, found := range invocation.FindAllStringSubmatch(strings.NewReplacer("\\\n", "", "--now bailey", "").Replace(code), -1) {
				lines = append(lines, found[1])
			}
		}
		for _, line := range lines {
			if line == "task count" { // the reader of CONTRIBUTING.md adds it
				continue
			}
			checked++
			line, _, _ = strings.Cut(line, " -- ")
			name := commands.find(line)
			if name == "" {
				t.Errorf("%s: %q is no command", path, line)
				continue
			}
			for _, shown := range flagName.FindAllString(line, -1) {
				if !slices.Contains(commands[name], shown) {
					t.Errorf("%s: %s has no flag %s", path, name, shown)
				}
			}
		}
	}
	if checked < len(commands) {
		t.Errorf("only %d commands were found in the docs", checked)
	}
}

func TestEachPolicyAndTriggerFileThatIsShownIsValid(t *testing.T) {
	t.Parallel()
	for path, p := range readPages(t) {
		for _, block := range p.blocks["yaml"] {
			kind, file := "policy", filepath.Join(t.TempDir(), filepath.Base(path))
			if strings.HasPrefix(block, "triggers:") {
				kind = "triggers"
			}
			if err := os.WriteFile(file, []byte(block), 0o600); err != nil {
				t.Fatal(err)
			}
			rig.Run(t, exec.Command(rig.Binary(t), kind, "check", file)).OK()
		}
	}
}
