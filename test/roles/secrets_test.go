package roles

import "maps"

func init() {
	newSecret := func(*world, string) []string {
		return []string{"demo", "TOKEN", "--value", "tangerine-marmalade", "--for", "images", "--host", "registry.example.com"}
	}
	maps.Copy(rows, map[string]row{
		"secret set":  {allowed: maintainers, args: newSecret},
		"secret list": {allowed: maintainers, args: fixed("demo")},
		"secret remove": {allowed: maintainers, args: func(w *world, caller string) []string {
			w.must(admin, append([]string{"secret", "set"}, newSecret(w, caller)...)...)
			return []string{"demo", "TOKEN"}
		}},
	})
}
