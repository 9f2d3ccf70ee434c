package policy

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

const ownersSample = "\ufeff# Owners\r\n" + `*  @all
*.js @js #inline @nobody
/build/logs/ @logs
docs/* docs@example.com
apps/ @apps
**/tmp @tmp
/scripts/ @one @org/two
/scripts/free
my\ notes.txt @notes
/pages/[id]/ @pages
*.[ch] @c
{a,b} @braces
/lib/** @lib
`

func TestTheLastMatchingLineNamesTheOwners(t *testing.T) {
	file, err := ParseCodeOwners([]byte(ownersSample))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"README": "@all", "a/b/c.js": "@js", "a.JS": "@all", "build/logs/a/b": "@logs", "x/build/logs/a": "@all", "build/logs": "@all",
		"docs/a.md": "docs@example.com", "docs/deep/a.md": "@all", "x/docs/a.md": "@all", "x/apps/y/z": "@apps", "x/apps": "@all",
		"tmp": "@tmp", "a/tmp/b/c": "@tmp", "scripts/run": "@one @org/two", "scripts/free/run": "", "a/my notes.txt": "@notes",
		"pages/[id]/view": "@pages", "src/a.h": "@c", "a": "@all", "{a,b}": "@braces", "lib/a/b": "@lib", "lib": "@all",
	} {
		if got := strings.Join(file.Of(path), " "); got != want {
			t.Errorf("%s belongs to %q, want %q", path, got, want)
		}
	}
}

func TestALineOfCodeOwnersThatCannotBeReadIsAMistake(t *testing.T) {
	for _, line := range []string{"!a @b", "a b", "a @", "/ @b", "[Docs] @b", "^[Docs][2]", `a\`, "\xff @b", strings.Repeat("a", 600)} {
		_, err := ParseCodeOwners([]byte("* @all\n" + line + "\n"))
		if mistakes, _ := errors.AsType[Mistakes](err); len(mistakes) != 1 || mistakes[0].Line != 2 {
			t.Errorf("%q gives %v", line, err)
		}
	}
}

func FuzzCodeOwners(f *testing.F) {
	f.Add(ownersSample, "docs/a.md")
	f.Add("[a\n!b\n\\", "[a")
	f.Fuzz(func(t *testing.T, saved, path string) {
		file, err := ParseCodeOwners([]byte(saved))
		if err != nil {
			if mistakes, _ := errors.AsType[Mistakes](err); len(mistakes) == 0 {
				t.Fatalf("the error %v names no line", err)
			}
			return
		}
		for _, owner := range file.Of(path) {
			if !strings.Contains(saved, owner) {
				t.Fatalf("the file does not name %q", owner)
			}
		}
		longer, err := ParseCodeOwners([]byte(saved + "\n/last @last"))
		if err != nil || !slices.Equal(longer.Of("last"), []string{"@last"}) {
			t.Fatalf("a later line does not win: %v", err)
		}
	})
}
