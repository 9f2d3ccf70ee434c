package roles

import (
	"maps"

	"github.com/bailey-forge/bailey/test/internal/githost"
)

func init() {
	newMirror := func(w *world, _ string) []string {
		url, _ := githost.Start(w.t, "").Create("copy", "main")
		return []string{"demo", url}
	}
	// A test's other hosts are on loopback, which only an admin may name. The others who may call get that far.
	const private = "only an admin may name a loopback"
	maps.Copy(rows, map[string]row{
		"repo import": {allowed: humans, orSays: private, args: func(w *world, _ string) []string {
			url, dir := githost.Start(w.t, "").Create("source", "main")
			w.clone.Git("push", dir, "origin/main:refs/heads/main").OK()
			return []string{w.fresh("imported"), url}
		}},
		"repo mirror":  {allowed: maintainers, orSays: private, args: newMirror},
		"repo mirrors": {allowed: maintainers, args: fixed("demo")},
		"repo unmirror": {allowed: maintainers, args: func(w *world, caller string) []string {
			args := newMirror(w, caller)
			w.must(admin, append([]string{"repo", "mirror"}, args...)...)
			return args
		}},
	})
}
