package workspace

import (
	"io/fs"
	"strings"
	"testing"
)

func FuzzTheLastLineOfAnIgnoreFileDecides(f *testing.F) {
	f.Add("*.o\r\n!keep/**\n\\#a\\ \n[", "src/a {b}*.o", false)
	f.Add("\ufeff**/x/\n", "x/[y] ", true)
	f.Fuzz(func(t *testing.T, earlier, path string, isFolder bool) {
		if !fs.ValidPath(path) || strings.ContainsAny(path, "\r\n") {
			return
		}
		before := ignoreRules{}.with("", earlier).ignore(path, isFolder)
		for last, want := range map[string]bool{"/": true, "!/": false, "#": before, "/other/": before} {
			if got := (ignoreRules{}).with("", earlier+"\n"+last+literalGlob.Replace(path)).ignore(path, isFolder); got != want {
				t.Fatalf("after %q, ignored is %t", last+literalGlob.Replace(path), got)
			}
		}
	})
}
