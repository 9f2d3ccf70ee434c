package web

import (
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
)

func queueRoutes(_, repo routes) { repo.get("/queue", showQueue) }

type queuePage struct {
	Targets []targetQueue
	Pager   pager
}

// targetQueue is the entries of one target that are on the page.
type targetQueue struct {
	Name    string
	Broken  string // why, if it is
	Entries []api.QueueEntry
}

func showQueue(v *visit) error {
	entries, err := list(v, api.QueueListOp, api.QueueList{InRepo: v.inRepo(), Page: v.page()})
	if err != nil {
		return err
	}
	page := queuePage{Pager: entries.Pager}
	for _, e := range entries.Items {
		i := slices.IndexFunc(page.Targets, func(t targetQueue) bool { return t.Name == e.Target })
		if i < 0 {
			i, page.Targets = len(page.Targets), append(page.Targets, targetQueue{Name: e.Target})
		}
		target := &page.Targets[i]
		if e.State == "blocked" {
			target.Broken, e.Reason = e.Reason, ""
		}
		target.Entries = append(target.Entries, e)
	}
	return v.render(view{page: "queue", title: "Queue", tab: "places", data: page})
}
