package roles

import (
	"maps"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func init() {
	maps.Copy(rows, map[string]row{
		"code refs":   {allowed: readers, args: fixed("demo")},
		"code find":   {allowed: readers, args: fixed("demo", "main/README.md")},
		"code tree":   {allowed: readers, args: fixed("demo")},
		"code file":   {allowed: readers, args: fixed("demo", "README.md")},
		"code raw":    {allowed: readers, args: fixed("demo", "README.md")},
		"code log":    {allowed: readers, args: fixed("demo")},
		"code commit": {allowed: readers, args: fixed("demo", "main")},
		"code blame":  {allowed: readers, args: fixed("demo", "README.md")},
		"code grep":   {allowed: readers, args: fixed("demo", "demo")},
		"code paths":  {allowed: readers, args: fixed("demo")},
		"code diff":   {allowed: readers, args: fixed("demo", "main")},

		"push changes": {allowed: maintainers, args: heldPush},
		"push raw": {allowed: maintainers, args: func(w *world, role string) []string {
			push := heldPush(w, role)
			return append(push, rig.JSON[api.Diff](w.Admin, "push", "changes", push[0], push[1]).Files[0].New.Object)
		}},
		"place changes": {allowed: readers, args: openPlace},
		"place seen":    {allowed: readers, args: openPlace},
		"place mark": {allowed: readers, args: func(w *world, _ string) []string {
			name := w.place()
			return []string{"demo", name, "src/" + name}
		}},
	})
}
