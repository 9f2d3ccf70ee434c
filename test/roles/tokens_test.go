package roles

import "maps"

func init() {
	maps.Copy(rows, map[string]row{
		"login":        {allowed: everyone, args: fixed()},
		"token create": {allowed: everyone, args: fixed("laptop")},
		"token list":   {allowed: everyone, args: fixed()},
		"token revoke": {allowed: everyone, args: func(w *world, caller string) []string { return []string{w.id(caller, "token", "create", "spare")} }},
		"audit list":   {allowed: admins, args: fixed()},

		"sso list": {allowed: admins, args: fixed()},
		"sso link": {allowed: admins, args: fixed(reader, "subject-1")},
		"sso unlink": {allowed: admins, args: func(w *world, _ string) []string {
			w.must(admin, "sso", "link", writer, "subject-2")
			return []string{writer}
		}},
	})
}
