package roles

import "maps"

func init() {
	// A peer's address here is the forge's own, under another key. test/federation has forges that answer.
	peer := func(w *world) (name string, args []string) {
		name = w.fresh("peer")
		return name, []string{name, "ssh://" + w.SSH, "--key", w.Stranger(name).PublicKey()}
	}
	added := func(w *world) string {
		name, args := peer(w)
		w.must(admin, append([]string{"peer", "add"}, args...)...)
		return name
	}
	maps.Copy(rows, map[string]row{
		"peer add": {allowed: admins, args: func(w *world, _ string) []string {
			_, args := peer(w)
			return args
		}},
		"peer list":   {allowed: admins, args: fixed()},
		"peer remove": {allowed: admins, args: func(w *world, _ string) []string { return []string{added(w)} }},
		"repo share":  {allowed: maintainers, args: func(w *world, _ string) []string { return []string{"demo", added(w), "reader"} }},
		"repo unshare": {allowed: maintainers, args: func(w *world, _ string) []string {
			name := added(w)
			w.must(admin, "repo", "share", "demo", name, "reader")
			return []string{"demo", name}
		}},
		"repo follow":   {allowed: admins, orSays: "has the wrong key", args: func(w *world, _ string) []string { return []string{added(w), "elsewhere"} }},
		"repo sync":     {allowed: readers, args: fixed("demo")},
		"repo adopt":    {allowed: admins, orSays: "already the repository's home", args: fixed("demo", "--yes")},
		"repo epoch":    {allowed: admins, orSays: "needs no new epoch", args: fixed("demo", "--yes")},
		"repo handover": {allowed: admins, orSays: "is not shared", args: func(w *world, _ string) []string { return []string{"demo", added(w), "--yes"} }},
	})
}
