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
