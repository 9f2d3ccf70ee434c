// Package agents runs each real harness in the sandbox, against a scripted provider.
package agents

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

//go:embed testdata/agent.py
var acpAgent string

var repoFiles = rig.Files{
	"agent.py":                     acpAgent,
	"AGENTS.md":                    "Indent with tabs, always.\n",
	".agents/skills/ship/SKILL.md": "---\nname: ship\ndescription: Prepares a release of the widget.\n---\nTag it.\n",
}

// fixture is a forge with the repository demo, and the admin's model mock.
type fixture struct {
	*rig.Forge
	t          *testing.T
	provider   *provider.Provider
	harness    string
	model      string
	key        string
	kind, path string // of a row
}

func newFixture(t *testing.T, harness, kind, key string, script provider.Script) *fixture {
	d := &fixture{Forge: rig.Start(t, "--mount", rig.Harnesses(t)), t: t, provider: provider.Start(script), harness: harness, model: "scripted", key: key}
	t.Cleanup(d.provider.Close)
	d.Seed("demo", repoFiles)
	d.Admin.Run("model", "add", "mock", "--kind", kind, "--url", d.provider.URL, "--key", key).OK()
	return d
}

func newKey() string { return "key-" + rand.Text() }

// A row is a harness with one kind of model. A harness works in another way with a model that it knows.
type row struct{ harness, kind, model, path string }

// table has each harness once. The ACP agent is testdata/agent.py, which can neither load a session nor be steered.
var table = []row{
	{"claude", "anthropic", "claude-sonnet-5", "/v1/messages"},
	{"codex", "openai", "scripted", "/v1/responses"},
	{"opencode", "openai", "scripted", "/v1/chat/completions"},
	{"pi", "anthropic", "claude-sonnet-5", "/v1/messages"},
	{"acp", "openai", "scripted", "/v1/responses"},
}

// withEach runs a test for each of these rows, on a fixture of its own.
func withEach(t *testing.T, rows []row, test func(t *testing.T, open func(provider.Script) *fixture)) {
	t.Parallel()
	for _, r := range rows {
		t.Run(r.harness+"-"+r.kind, func(t *testing.T) {
			t.Parallel()
			test(t, func(script provider.Script) *fixture {
				key := newKey()
				if r.kind == "chatgpt" {
					key = "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth":{"chatgpt_account_id":"account-1"}}`)) + "." + key
				}
				d := newFixture(t, r.harness, r.kind, key, script)
				d.kind, d.model, d.path = r.kind, r.model, r.path
				return d
			})
		})
	}
}

// rowsOf picks some harnesses from the table.
func rowsOf(harnesses ...string) []row {
	return slices.DeleteFunc(slices.Clone(table), func(r row) bool { return !slices.Contains(harnesses, r.harness) })
}

func (d *fixture) start(place, prompt string, flags ...string) string {
	d.t.Helper()
	words := append([]string{"run", "start", "--json", "demo", place, "--harness", d.harness, "--model", "mock/" + d.model, "--prompt", prompt}, flags...)
	if d.harness == "acp" && !slices.Contains(flags, "--") {
		words = append(words, "--", "python3", "agent.py")
	}
	var run api.Run
	if err := json.Unmarshal([]byte(d.Admin.Run(words...).OK()), &run); err != nil {
		d.t.Fatal(err)
	}
	return run.ID
}

func (d *fixture) turns(id string) []api.Turn {
	return rig.JSON[api.Transcript](d.Admin, "run", "transcript", "demo", id).Turns
}

func (d *fixture) show(id string) api.Run {
	return rig.JSON[api.Run](d.Admin, "run", "show", "demo", id)
}

// end waits for a run, which must end in this state.
func (d *fixture) end(id, state string) api.Run {
	d.t.Helper()
	d.Admin.Run("run", "wait", "demo", id)
	run := d.show(id)
	if run.State != state {
		d.t.Fatalf("the run is %s, not %s:\n%s", run.State, state, d.Admin.Run("run", "logs", "demo", id).Stdout)
	}
	return run
}

func (d *fixture) file(id, path string) string {
	d.t.Helper()
	return d.Admin.Run("run", "file", "demo", id, path).OK()
}

func (d *fixture) holds(text string, phrases ...string) {
	d.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			d.t.Errorf("%q is missing from:\n%.3000s", phrase, text)
		}
	}
}

func (d *fixture) last() provider.Request {
	all := d.provider.Requests()
	return all[len(all)-1]
}

// keptNowhere looks in the log, in every file of the forge and in every object of the repository.
func (d *fixture) keptNowhere(secret string) {
	d.t.Helper()
	c := d.Admin.Clone("demo", "--mirror")
	c.Git("fetch", "origin", "+refs/bailey/*:refs/bailey/*").OK()
	if strings.Contains(c.Git("cat-file", "--batch-all-objects", "--batch").OK()+d.Log(), secret) {
		d.t.Error("the repository or the log holds the secret")
	}
	if secret != d.key { // a run's own secret may lie in its home
		return
	}
	_ = filepath.WalkDir(d.Data, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(secret)) {
				d.t.Errorf("%s holds the key", path)
			}
		}
		return nil
	})
}

// gate holds the provider's reply until it is opened.
type gate struct{ reached, open chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 100), make(chan struct{})} }

func (g gate) pass(ctx context.Context) {
	g.reached <- struct{}{}
	select {
	case <-g.open:
	case <-ctx.Done():
	}
}

func (g gate) await(t *testing.T) {
	t.Helper()
	rig.Eventually(t, "the provider is called", func() bool { return len(g.reached) > 0 })
}
