package federation

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestWorkThatTheHomeHasOvertakenFindsItsPlace(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, readme)
	link, work := b.rewire(a), b.Admin.Clone("demo")
	revise := func(place string, files rig.Files) string {
		work.Git("checkout", place).OK()
		head := work.Commit("Revise", files)
		work.Git("push", "origin", place).OK()
		return head
	}
	for _, place := range []string{"dropped", "noted", "shared", "stacked"} {
		work.Git("branch", place, "origin/main").OK()
		revise(place, rig.Files{place: "one\n"})
	}
	b.sync()

	link.cutAfter(0)
	a.must("place", "promote", "demo", "b/dropped")
	a.must("place", "promote", "demo", "b/noted")
	atHome.Git("fetch", "origin").OK()
	atHome.Git("checkout", "b/shared").OK()
	theirs := atHome.Commit("Help", rig.Files{"help": "x\n"})
	atHome.Git("push", "origin", "b/shared").OK()

	revise("dropped", rig.Files{"dropped": "one\ntwo\n"})
	b.must("place", "discard", "demo", "dropped")
	revise("noted", rig.Files{"noted": "one\ntwo\n"})
	b.must("place", "comment", "demo", "noted", "Unsafe.", "--path", "noted", "--line", "2")
	revise("shared", rig.Files{"shared": "one\ntwo\n"})
	revise("stacked", rig.Files{".agents/setup": "true\n"})
	last := revise("stacked", rig.Files{"stacked": "one\ntwo\n"})
	link.mend()
	if said := b.sync(); !strings.Contains(said, "merge commit "+theirs[:7]) {
		t.Errorf("a revision that drops a maintainer's got %q", said)
	}
	equal(t, "the revision that was withdrawn", a.place("b/dropped").State, "discarded")
	noted := a.place("b/noted")
	if noted.State != "open" || len(noted.Comments) != 1 || noted.Comments[0].Line != 2 {
		t.Errorf("the new Place is %s, with the comments %+v", noted.State, noted.Comments)
	}

	held := rig.JSON[[]api.Push](a.Admin, "push", "list", "demo", "--verdict", "held")
	a.must("push", "promote", "demo", held[1].ID)
	a.must("push", "promote", "demo", held[0].ID)
	b.sync()
	equal(t, "the head after two held pushes", b.place("stacked").Head, last)
}
