package runs

import "regexp"

var writesMemory = regexp.MustCompile(`\bmemory\s+(--json\s+)?(add|import)\b`)

// WithoutEpisodes gives what may be repeated of a command line. One that writes memory can hold an
// episode's text anywhere, also before a pipe, and a copy of that would outlive its being forgotten.
func WithoutEpisodes(line string) string {
	if writesMemory.MatchString(line) {
		return "a script that writes memory"
	}
	return line
}
