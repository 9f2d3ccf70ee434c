package roles

func init() {
	rows["repo purge"] = row{allowed: maintainers, args: func(w *world, caller string) []string {
		return []string{"demo", "--episode", agentsEpisode(w, caller)[1], "--yes"}
	}}
}
