package roles

import "maps"

const session = `{"type":"session","version":3,"id":"one"}` + "\n" + `{"type":"message","message":{"role":"user","content":"Greet"}}`

func init() {
	attached := func(w *world, caller string) []string {
		return []string{"demo", w.id(agent, "place", "attach", "demo", reviewedPlace(w, caller)[1], "--transcript", session)}
	}
	maps.Copy(rows, map[string]row{
		"place attach": {allowed: []string{admin, maintainer, agent}, stdin: session,
			args: func(w *world, caller string) []string { return append(openPlace(w, caller), "--transcript", "-") }},
		"transcript list":   {allowed: readers, args: reviewedPlace},
		"transcript show":   {allowed: readers, args: attached},
		"transcript delete": {allowed: writers, args: attached},
	})
}
