package roles

import (
	"maps"
	"strings"
)

func init() {
	// The demo's policy has no checks.
	maps.Copy(rows, map[string]row{
		"check list": {allowed: readers, args: func(*world, string) []string { return []string{"demo"} }},
		"check logs": {allowed: readers, orSays: "no check named", args: func(w *world, _ string) []string { return []string{"demo", w.place(), "ci"} }},
		"check report": {allowed: readers, orSays: "no check named", args: func(*world, string) []string {
			return []string{"demo", strings.Repeat("1", 40), "ci", "passed"}
		}},
	})
}
