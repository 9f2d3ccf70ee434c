package roles

import "maps"

func init() {
	maps.Copy(rows, map[string]row{
		"memory add":     {allowed: writers, args: fixed("demo", "a fact")},
		"memory import":  {allowed: writers, args: fixed("demo"), stdin: `{"text": "a fact"}`},
		"memory recall":  {allowed: readers, args: fixed("demo", "fact")},
		"memory list":    {allowed: readers, args: fixed("demo")},
		"memory show":    {allowed: readers, args: agentsEpisode},
		"memory accept":  {allowed: maintainers, args: agentsEpisode},
		"memory forget":  {allowed: writers, args: agentsEpisode},
		"memory files":   {allowed: readers, args: fixed("demo", "readme")},
		"memory brief":   {allowed: readers, args: fixed("demo", "readme")},
		"memory why":     {allowed: readers, args: fixed("demo", "README.md:1")},
		"memory related": {allowed: readers, args: fixed("demo", "README.md")},
		"search":         {allowed: readers, args: fixed("demo", "readme")},
		"index status":   {allowed: readers, args: fixed("demo")},
		"index rebuild":  {allowed: maintainers, args: fixed("demo")},
	})
}

func agentsEpisode(w *world, _ string) []string {
	w.must(agent, "memory", "add", "demo", "a fact")
	return []string{"demo", w.id(admin, "memory", "list", "demo", "--kind", "note")}
}
