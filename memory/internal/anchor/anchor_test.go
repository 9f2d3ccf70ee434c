package anchor

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestARangeFollowsItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.SliceOfN(rapid.SampledFrom([]string{"", "}", "return nil", "\t"}), 0, 6)
		cited := noise.Draw(t, "cited")
		cited = append(append([]string{"first line"}, cited...), "last line")
		file := func(name, indent, ending string) (string, int) {
			before, after := noise.Draw(t, name+" before"), noise.Draw(t, name+" after")
			return indent + strings.Join(append(append(before, cited...), after...), ending+indent) + ending, len(before) + 1
		}
		old, from := file("old", "", "\n")
		now, want := file("new", "  ", "\r\n")
		a := Range(old, from, from+len(cited)-1)
		if from, to, found := a.Find(Read(now)); !found || from != want || to != want+len(cited)-1 {
			t.Fatalf("found %v at %d-%d, not %d", found, from, to, want)
		}
		if _, _, found := a.Find(Read(strings.Replace(now, "last line", "last lines", 1))); found {
			t.Fatal("found text that has changed")
		}
	})
}

func TestCopiesAreToldApartByWhatIsAroundThem(t *testing.T) {
	a := Range("func a() {\nreturn nil\n}\nfunc b() {\nreturn nil\n}\n", 2, 2)
	if from, _, _ := a.Find(Read("func b() {\nreturn nil\n}\nfunc a() {\nreturn nil\n}\n")); from != 5 {
		t.Errorf("found it at line %d", from)
	}
}

func TestACopyThatWasThereAllAlongDoesNotCount(t *testing.T) {
	file := func(words string) string { return strings.ReplaceAll(words, " ", "\n") + "\n" }
	const both, named = "[a] k X r [b] k X r", "top k X r name=a k X r name=b end"
	many := strings.Repeat(" s X t", 150)
	for _, c := range []struct {
		what, committed, seen, now string
		cited, want                int
	}{
		{"changed", both, both, "[a] k Y r [b] k X r", 3, 0},
		{"moved with its section", both, both, "[b] k X r z [a] k Y r", 7, 3},
		{"deleted", both, both, "1 [b] k X r", 3, 0},
		{"deleted, so that its twin has its line", both, both, "[b] k X r", 3, 0},
		{"left alone, as its twin is deleted", both + " s", both + " s", "[a] k X r s", 3, 3},
		{"deleted, with the name below it", named, named, "top k X r name=b end", 3, 0},
		{"as like its deleted twin as itself, and so in doubt", "[a] 1 2 3 k X r [b] 1 2 3 k X r s t u", "[a] 1 2 3 k X r [b] 1 2 3 k X r s t u", "[a] 1 2 3 k X r s t u", 6, 0},
		{"added by a run, beside twins", both, both + " [c] k X r", both + " [c] k X r", 11, 11},
		{"shifted to its twin's line", both, both, "1 2 3 4 [a] k X r [b] k Y r", 3, 7},
		{"left alone", both, both, "1 [a] k X r", 3, 4},
		{"moved past its twin", both, both, "[a] k r [b] k X r [c] X z", 3, 9},
		{"moved, with no twin", "a X b c", "a X b c", "a b c X", 2, 4},
		{"added by a run, and changed", "a X b", "a X b c X d", "a X b c Y d", 5, 0},
		{"added by a run, and shifted", "a X b", "a X b c X d", "1 a X b c X d", 5, 6},
		{"swapped with its twin's section", "[a] k X r p [b] k X r q", "[a] k X r p [b] k X r q", "1 [b] k X r q [a] k X r p", 3, 9},
		{"changed, among very many twins", both + many, both + many, "[a] k Y r [b] k X r" + many, 3, 0},
		{"beside a run's edit", "a X b", "1 c X b", "a X b", 3, 2},
	} {
		got, _, _ := Range(file(c.seen), c.cited, c.cited).Follow(Read(file(c.now)), func() *File { return Read(file(c.committed)) })
		if got != c.want {
			t.Errorf("%s: it is at line %d, not %d", c.what, got, c.want)
		}
	}
}

func TestAWholeFileSurvivesEditsButNoRewrite(t *testing.T) {
	file := func(from, to int) (content string) {
		for i := from; i < to; i++ {
			content += fmt.Sprintf("the line numbered %d\n}\n", i)
		}
		return content
	}
	for content, want := range map[string]bool{file(0, 900): true, file(40, 200): true, file(170, 400): false, "": false} {
		if _, _, found := Whole(file(0, 200)).Find(Read(content)); found != want {
			t.Errorf("%.30q: found is %v", content, found)
		}
	}
}
