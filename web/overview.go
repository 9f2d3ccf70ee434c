package web

import (
	"cmp"
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
)

func overviewRoutes(top, _ routes) { top.get("/-/agents", showOverview) }

// maxPinned is how many runs that ask, and how many that are unfinished, are shown ahead of the list.
const maxPinned = 200

type overviewPage struct {
	Groups []runGroup
	Cut    bool // more runs are asking or unfinished than are shown
	Pager  pager
	Chart  spendChart
	By     string
	Shares []api.Usage
}

type runGroup struct {
	ID, Heading string
	Runs        []api.Run
}

func showOverview(v *visit) error {
	if !v.signedIn() {
		return showSignIn(v)
	}
	latest, err := list(v, api.RunListOp, api.RunList{Brief: true, Page: v.page()})
	if err != nil {
		return err
	}
	page, all := overviewPage{Pager: latest.Pager, By: cmp.Or(v.query("by"), "actor")}, latest.Items
	if v.page().Offset == 0 { // however old they are, these come first
		for _, state := range []string{"asking", "active"} {
			pinned, err := call(v, api.RunListOp, api.RunList{Brief: true, State: state, Page: api.Page{Limit: maxPinned}})
			if err != nil {
				return err
			}
			all, page.Cut = append(all, pinned...), page.Cut || len(pinned) == maxPinned
		}
	}
	page.Groups = groupRuns(all)
	days, err := call(v, api.UsageOp, api.UsageQuery{By: "day", Since: chartSpan})
	if err != nil {
		return err
	}
	page.Chart = chartOf(days)
	if page.Shares, err = call(v, api.UsageOp, api.UsageQuery{By: page.By, Since: chartSpan}); err != nil {
		return err
	}
	return v.render(view{page: "overview", title: "Agents", tab: "all-runs", data: page})
}

// groupRuns shows each run once, newest first within its group.
func groupRuns(all []api.Run) []runGroup {
	slices.SortStableFunc(all, func(x, y api.Run) int { return cmp.Or(cmp.Compare(x.ID, y.ID), cmp.Compare(x.Repo, y.Repo)) })
	groups := []runGroup{{ID: "attention", Heading: "Asking or stalled"}, {ID: "working", Heading: "At work"}, {ID: "ended", Heading: "Ended"}}
	for _, run := range slices.CompactFunc(all, func(x, y api.Run) bool { return x.ID == y.ID && x.Repo == y.Repo }) {
		group := &groups[2]
		switch run.Activity {
		case "asking", "stalled":
			group = &groups[0]
		case "working", "waiting":
			group = &groups[1]
		}
		group.Runs = append(group.Runs, run)
	}
	return slices.DeleteFunc(groups, func(g runGroup) bool { return len(g.Runs) == 0 })
}
