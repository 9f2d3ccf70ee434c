package fault

// Maintainer names who may do what a maintainer may. The home is empty unless the repository follows it.
func Maintainer(home string) string {
	if home == "" {
		return "a maintainer"
	}
	return "a maintainer at the repository's home (" + home + ")"
}
