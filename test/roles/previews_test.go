package roles

import "maps"

func init() {
	inPlace := func(w *world, _ string) []string { return []string{"demo", w.place()} }
	maps.Copy(rows, map[string]row{
		"place preview": {allowed: readers, args: inPlace, orSays: "names no preview"},
		"preview show":  {allowed: readers, args: inPlace},
		"run shell": {allowed: []string{admin, maintainer, writer, agent}, args: func(w *world, _ string) []string {
			return []string{"demo", w.finishedRun(), "--", "true"}
		}},
	})
}
