package roles

import "maps"

func init() {
	maps.Copy(rows, map[string]row{
		"place update": {allowed: []string{admin, maintainer, agent}, args: openPlace},
		"place revert": {allowed: writers, args: promotedPlace},
		// The demo protects only its trunk, which has the change already.
		"place backport": {allowed: writers, orSays: "nothing to backport", args: func(w *world, caller string) []string {
			return append(promotedPlace(w, caller), "main")
		}},
	})
}

func promotedPlace(w *world, _ string) []string {
	name := w.place()
	w.must(admin, "place", "promote", "demo", name)
	return []string{"demo", name}
}
