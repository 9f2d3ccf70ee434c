package federation

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAFollowersOutdatedWorkStillReachesItsPlace(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, readme)
	link, work := b.throughRelay(a), b.Admin.Clone("demo")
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

	t.Log("what is the home's is left to the home's maintainers")
	const maintainer = "a maintainer at the repository's home (a)"
	task := rig.JSON[api.Task](a.Admin, "task", "open", "demo", "Wanted twice").ID
	episode := rig.JSON[struct{ ID string }](a.Admin, "memory", "add", "demo", "Trusted.").ID
	a.must("place", "create", "demo", "theirs")
	b.sync()
	link.cutAfter(0)
	a.must("task", "claim", "demo", task)
	b.must("task", "claim", "demo", task)
	link.mend()
	if said := b.sync(); !strings.Contains(said, "no @ is the home's): task "+task+" is claimed by admin ") {
		t.Errorf("a lost claim got %q", said)
	}
	b.Admin.Run("task", "close", "demo", task).Refused(maintainer)
	b.Admin.Run("memory", "forget", "demo", episode).Refused(maintainer)
	b.Admin.Run("place", "discard", "demo", "theirs").Refused(maintainer)
	work.Git("push", "origin", "HEAD:refs/tags/v1").Refused(maintainer)

	t.Log("a ledger links only to the runs and pushes that its forge has")
	b.must("place", "create", "demo", "fresh")
	work.Commit("Hold it", rig.Files{".agents/setup": "true # again\n"})
	work.Git("push", "origin", "HEAD:held").OK()
	b.must("run", "start", "demo", "held", "--wait", "--", "true")
	b.sync()
	for _, s := range []site{a, b} {
		read := s.browse()
		links := regexp.MustCompile(`/demo/-/(runs|pushes)/\w+`).FindAllString(read("/demo/-/ledger"), -1)
		equal(t, "whether it has links", len(links) > 0, true)
		for _, link := range links {
			read(link)
		}
	}
}
