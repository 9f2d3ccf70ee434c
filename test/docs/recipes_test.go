package docs

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// notPlayed names the guides whose opening recipe needs more than the tutorial's forge, and what it needs.
var notPlayed = map[string]string{
	"agents.md":      "a model provider",
	"cluster.md":     "three machines, which test/cluster has",
	"federation.md":  "a second host",
	"mcp.md":         "an MCP client",
	"operating.md":   "root and systemd",
	"other-hosts.md": "another git host",
}

func TestTheTutorialWorksAsWritten(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	var tab *chrome.Tab
	// With BAILEY_SCREENSHOTS set, this also takes the pictures again.
	r.lookAt = func(picture string) {
		switch picture {
		case "images/inbox.png":
			tab = chrome.SignIn(t, r.forge, r.forge.Admin)
			tab.Sees("Ready to land", "Spell the greeting correctly")
			tab.Inspect("inbox")
		case "images/place.png":
			tab.Go("/demo/-/places/fix-greeting")
			tab.Sees("Greet the world when no name is given", "keep the default", "Promote")
			tab.Inspect("place")
		default:
			t.Fatalf("this test does not know which page %s shows", picture)
		}
	}
	r.follow(tutorial(t, readPages(t)))
}

func TestEachGuideOpensWithARecipeThatWorksAfterTheTutorial(t *testing.T) {
	t.Parallel()
	pages := readPages(t)
	for path, guide := range pages {
		name, isGuide := strings.CutPrefix(path, root+"/docs/guides/")
		if !isGuide || notPlayed[name] != "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			recipe := guide.steps
			for i, s := range guide.steps {
				if s.kind == "section" {
					recipe = recipe[:i]
					break
				}
			}
			if len(recipe) == 0 || !strings.HasPrefix(recipe[0].kind, "sh") {
				t.Fatal("the guide does not open with commands")
			}
			r := newReader(t)
			r.follow(tutorial(t, pages))
			r.follow(recipe)
		})
	}
}

// tutorial leaves out the first two sections, since the rig builds the binary and starts the forge on ports of its own.
func tutorial(t *testing.T, pages map[string]page) []step {
	steps := pages[root+"/docs/tutorial.md"].steps
	for i, s := range steps {
		if s == (step{"section", "Create a repository"}) {
			return steps[i:]
		}
	}
	t.Fatal("the tutorial no longer has the section where this test starts")
	return nil
}

// reader types a page's commands into a shell, as the admin of a new forge.
type reader struct {
	t      *testing.T
	forge  *rig.Forge
	dir    string // where the last block ended
	env    []string
	output string // of the last block
	lookAt func(picture string)
}

// sshWrapper stands in for ~/.ssh, which ssh finds by the user's account and not by $HOME.
const sshWrapper = `#!/bin/sh
case " $* " in *" -i "*) ;; *) set -- -i "$HOME/admin.key" "$@" ;; esac
exec '%s' -F none -oIdentityAgent=none -oBatchMode=yes -oUserKnownHostsFile="$BAILEY_DATA/known_hosts" "$@"
`

func newReader(t *testing.T) *reader {
	f := rig.Start(t)
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	ssh, err := exec.LookPath("ssh")
	must(err)
	bin := t.TempDir()
	must(os.Symlink(rig.Binary(t), filepath.Join(bin, "bailey")))
	must(os.WriteFile(filepath.Join(bin, "ssh"), fmt.Appendf(nil, sshWrapper, ssh), 0o700))
	must(os.Mkdir(filepath.Join(f.Dir, ".ssh"), 0o700))

	env := []string{"HOME=" + f.Dir, "PATH=" + bin + ":" + os.Getenv("PATH"), "BAILEY_DATA=" + f.Data}
	for _, variable := range f.Admin.Env() {
		// This variable would override the key that the agent's clone is configured with.
		if !strings.HasPrefix(variable, "GIT_SSH_COMMAND=") {
			env = append(env, variable)
		}
	}
	return &reader{t: t, forge: f, dir: f.Dir, env: env, lookAt: func(string) {}}
}

// follow runs each sh block, and holds each text block against the output of the block before it.
func (r *reader) follow(steps []step) {
	for _, s := range steps {
		switch s.kind {
		case "sh":
			r.run(s.text)
		case "sh refused": // the block's last command must fail
			r.run(strings.TrimSpace(s.text) + " || refused=$?\ntest \"$refused\" = 1")
		case "text":
			r.expect(s.text)
		case "image":
			r.lookAt(s.text)
		}
	}
}

// placeholders are words in a block, each with where a reader finds its value in the output of the block before.
var placeholders = map[*regexp.Regexp]*regexp.Regexp{
	regexp.MustCompile(`\bID\b`):    regexp.MustCompile(`(?:push|Task|run) ([a-z0-9]{12,})\b`),
	regexp.MustCompile(`\bTOKEN\b`): regexp.MustCompile(`(bailey_\w+)`),
}

func (r *reader) run(block string) {
	_, port, _ := net.SplitHostPort(r.forge.SSH)
	script := strings.NewReplacer("127.0.0.1:2222", r.forge.SSH, "-p 2222", "-p "+port, "127.0.0.1:8420", r.forge.HTTP).Replace(block)
	for placeholder, value := range placeholders {
		if found := value.FindStringSubmatch(r.output); found != nil {
			script = placeholder.ReplaceAllLiteralString(script, found[1])
		}
	}
	// A shell's -e overlooks a failure on the left of &&, so each such command gets a line of its own.
	script = strings.ReplaceAll(script, " && ", "\n")
	cmd := exec.CommandContext(r.t.Context(), "sh", "-ec", script+"\npwd > ~/last-dir")
	cmd.Dir, cmd.Env = r.dir, r.env
	output, err := cmd.CombinedOutput()
	r.output = string(output)
	r.t.Logf("\n%s\n%s", script, output)
	if err != nil {
		r.t.Fatalf("the last block failed: %v", err)
	}
	dir, err := os.ReadFile(filepath.Join(r.forge.Dir, "last-dir"))
	if err != nil {
		r.t.Fatal(err)
	}
	r.dir = strings.TrimSpace(string(dir))
}

// expect looks for each line in the last output. An ellipsis stands for any text.
func (r *reader) expect(lines string) {
	for line := range strings.Lines(lines) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".+")
		if !regexp.MustCompile(pattern).MatchString(r.output) {
			r.t.Errorf("the last block did not print %q", line)
		}
	}
}
