package roles

import "maps"

func init() {
	maps.Copy(rows, map[string]row{
		"group create": {allowed: admins, args: func(w *world, _ string) []string { return []string{w.fresh("group")} }},
		"group add":    {allowed: admins, args: groupAndMember},
		"group remove": {allowed: admins, args: groupAndMember},
		"group delete": {allowed: admins, args: newGroup},
		"group list":   {allowed: humans, args: fixed()},
	})
}

func newGroup(w *world, _ string) []string {
	name := w.fresh("group")
	w.must(admin, "group", "create", name)
	return []string{name}
}

func groupAndMember(w *world, caller string) []string { return append(newGroup(w, caller), writer) }
