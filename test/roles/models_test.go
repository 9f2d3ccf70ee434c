package roles

import "maps"

func init() {
	add := func(w *world) []string { return []string{w.fresh("model"), "--kind", "openai", "--key", "none"} }
	added := func(w *world, caller string) string {
		words := add(w)
		w.must(caller, append([]string{"model", "add"}, words...)...)
		return words[0]
	}
	another := func(caller string) string {
		if caller == reader {
			return stranger
		}
		return reader
	}
	maps.Copy(rows, map[string]row{
		"run events":     {allowed: readers, args: func(w *world, _ string) []string { return []string{"demo", w.finishedRun()} }},
		"run reply":      {allowed: readers, args: func(w *world, _ string) []string { return []string{"demo", w.finishedRun()} }},
		"run transcript": {allowed: readers, args: func(w *world, _ string) []string { return []string{"demo", w.finishedRun()} }},
		"model add":      {allowed: humans, args: func(w *world, _ string) []string { return add(w) }},
		"model list":     {allowed: everyone, args: fixed()},
		"model remove":   {allowed: humans, args: func(w *world, caller string) []string { return []string{added(w, caller)} }},
		"model price": {allowed: humans, args: func(w *world, caller string) []string {
			return []string{added(w, caller) + "/any", "--input", "1", "--output", "2"}
		}},
		"model cap":   {allowed: humans, args: func(w *world, caller string) []string { return []string{added(w, caller), "--none"} }},
		"usage":       {allowed: everyone, args: fixed()},
		"model share": {allowed: humans, args: func(w *world, caller string) []string { return []string{added(w, caller), another(caller)} }},
		"model unshare": {allowed: humans, args: func(w *world, caller string) []string {
			name := added(w, caller)
			w.must(caller, "model", "share", name, another(caller))
			return []string{name, another(caller)}
		}},
	})
}
