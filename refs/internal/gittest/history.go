package gittest

import (
	"fmt"
	"strings"
)

// Grow adds commits to main. Each adds a line to one of a few files, so a pack of them has long
// chains of deltas. Each brings three objects.
func (d Dir) Grow(t T, commits int) {
	t.Helper()
	have := 0
	if out, err := d.Command("", "rev-list", "--count", "main").Output(); err == nil {
		_, _ = fmt.Sscan(string(out), &have)
	}
	var stream strings.Builder
	for n := have; n < have+commits; n++ {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\ndata <<END\nCommit %d\nEND\n", 1_000_000_000+n, n)
		if n == have && have > 0 {
			stream.WriteString("from refs/heads/main^0\n")
		}
		fmt.Fprintf(&stream, "M 100644 inline file%d\ndata <<END\n", n%5)
		for line := max(n-40, -20); line <= n; line++ {
			fmt.Fprintf(&stream, "line %d of file %d\n", line, n%5)
		}
		stream.WriteString("END\n")
	}
	d.Git(t, stream.String(), "fast-import", "--quiet")
}
