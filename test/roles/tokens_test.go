package roles

import "maps"

func init() {
	maps.Copy(rows, map[string]row{
		"login":        {allowed: everyone, args: fixed()},
		"token create": {allowed: everyone, args: fixed("laptop")},
		"token list":   {allowed: everyone, args: fixed()},
		"token revoke": {allowed: everyone, args: func(w *world, caller string) []string { return []string{w.id(caller, "token", "create", "spare")} }},
		"audit list":   {allowed: admins, args: fixed()},
	})
}
