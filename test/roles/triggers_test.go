package roles

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func init() {
	people := []string{admin, maintainer, writer}
	newWebhook := func(w *world, _ string) []string {
		receiver := httptest.NewServer(http.NotFoundHandler())
		w.t.Cleanup(receiver.Close)
		return []string{"demo", receiver.URL, "--kind", "schedule"}
	}
	maps.Copy(rows, map[string]row{
		"events":       {allowed: readers, args: fixed("demo")},
		"trigger list": {allowed: readers, args: fixed("demo")},
		"trigger show": {allowed: readers, args: func(w *world, _ string) []string { return ownTrigger(w, admin) }},
		"trigger add": {allowed: people, args: func(w *world, _ string) []string {
			return []string{"demo", w.fresh("trigger"), "--on", "push", "--as", writer, "--run", "true"}
		}},
		"trigger remove": {allowed: people, args: ownTrigger},
		"trigger enable": {allowed: people, args: ownTrigger},
		"trigger disable": {allowed: people, args: func(w *world, caller string) []string {
			args := ownTrigger(w, caller)
			w.must(caller, append([]string{"trigger", "enable"}, args...)...)
			return args
		}},
		"agent configure": {allowed: people, orSays: "is not installed on the forge's host", args: func(w *world, caller string) []string {
			name, model := w.fresh("agent"), w.fresh("model")
			w.must(caller, "agent", "add", name)
			w.must(admin, "repo", "grant", "demo", name, "writer")
			w.must(caller, "model", "add", model, "--kind", "anthropic", "--key", "not-a-real-key")
			return []string{name, "--harness", "pi", "--model", model + "/any", "--repo", "demo"}
		}},
		"webhook add":  {allowed: maintainers, orSays: "only an admin may name a loopback", args: newWebhook},
		"webhook list": {allowed: maintainers, args: fixed("demo")},
		"webhook remove": {allowed: maintainers, args: func(w *world, caller string) []string {
			return []string{"demo", w.id(admin, append([]string{"webhook", "add"}, newWebhook(w, caller)...)...)}
		}},
	})
}

// ownTrigger names a trigger that acts as the caller, in a repository that it makes at first use.
func ownTrigger(w *world, caller string) []string {
	const repo = "demo-triggers"
	if _, _, status := w.try(admin, "", "repo", "show", repo); status != 0 {
		file := "triggers:\n"
		for _, name := range []string{admin, maintainer, writer} {
			file += fmt.Sprintf("  - {name: %[1]s, on: push, as: %[1]s, wake: pushed}\n", name)
		}
		w.Seed(repo, rig.Files{".bailey/triggers.yaml": file})
		w.grantRoles(repo)
	}
	return []string{repo, caller}
}
