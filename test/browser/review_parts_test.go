package browser_test

import (
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAPlaceIsEditedAndReviewedOnItsPage(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	pushPlace(work, "fix", "A fix", rig.Files{"a.txt": "one\n"}).OK()
	work.Actor.Run("place", "edit", "demo", "fix", "--draft", "--reviewer", "admin", "--description", "It adds **one** line. "+hostile).OK()
	show := func() api.PlaceDetail { return rig.JSON[api.PlaceDetail](work.Actor, "place", "show", "demo", "fix") }

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/places/fix")
	tab.Sees("It adds one line.", "fix is a draft")
	tab.Follow("#mark-ready")
	tab.Click("#edit summary")
	tab.Type("#edit [name=title]", "!")
	tab.Follow("#edit button")
	tab.Type("#review textarea", "Why one?")
	tab.Follow("#review [name=pending]")
	tab.Sees("1 pending comment")
	tab.Click("#people-forms summary")
	tab.Sees("admin marked it ready")
	tab.Inspect("place-review")
	if p := show(); p.Draft || p.Title == "A fix" || p.Description == "" || len(p.Comments) != 0 {
		t.Errorf("before the review is sent, the Place is %+v", p)
	}
	tab.Follow("#submit-review")
	if p := show(); len(p.Comments) != 1 || len(p.AwaitedReviewers) != 0 {
		t.Errorf("after the review is sent, the Place is %+v", p)
	}

	f.Admin.Run("group", "create", "data").OK()
	tab.Go("/settings/groups")
	tab.Type("input[name=user]", "admin")
	tab.Follow("footer form button")
	tab.Inspect("groups")
	if groups := rig.JSON[[]api.Group](f.Admin, "group", "list"); len(groups[0].Members) != 1 {
		t.Errorf("the groups are %+v", groups)
	}
}
