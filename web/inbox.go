package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/templates"
)

func inboxRoutes(top, _ routes) {
	top.get("/-/changes", streamChanges)
	top.get("/", showInbox)
	top.post("/-/inbox", decideSelected)
}

var turnHeadings = map[string]string{"held": "Held pushes", "ready": "Ready to land", "waiting": "Waiting for you", "other": "In progress"}

type inboxPage struct {
	Groups []inboxGroup
	Pager  pager
	Repos  []api.Repo // at most one, and only for an empty inbox: without any, the page shows the first steps
}

type inboxGroup struct {
	Turn, Heading string
	Rows          []inboxRow
}

// Selectable reports whether the viewer may decide any of the group.
func (g inboxGroup) Selectable() bool {
	return slices.ContainsFunc(g.Rows, func(row inboxRow) bool { return row.MayDecide })
}

type inboxRow struct{ api.InboxItem }

// URL leads to the Place, the push, or the run that asks.
func (row inboxRow) URL() string {
	if row.Kind == "push" {
		return repoURL(row.Repo, "pushes", row.ID)
	}
	if row.Kind == "question" {
		return repoURL(row.Repo, "runs", row.ID)
	}
	return repoURL(row.Repo, "places", row.Name)
}

// Selection is the value of the row's box. It holds the head, so a decision is about what was shown,
// and a box that was ticked is replaced by an empty one when the Place is revised.
func (row inboxRow) Selection() string {
	return strings.Join([]string{row.Kind, row.Repo, row.ID, row.Head, row.Name}, ":")
}

func parseSelection(value string) (inboxRow, error) {
	parts := strings.SplitN(value, ":", 5)
	if len(parts) < 5 || (parts[0] != "push" && parts[3] == "") {
		return inboxRow{}, fault.New(fault.Invalid, "the selection is incomplete").Hint("load the inbox, and select again")
	}
	return inboxRow{api.InboxItem{Kind: parts[0], Repo: parts[1], ID: parts[2], Head: parts[3], Name: parts[4]}}, nil
}

func showInbox(v *visit) error {
	if !v.signedIn() {
		return showSignIn(v)
	}
	items, err := list(v, api.InboxOp, api.Inbox{Repo: v.query("repo"), Limit: v.page().Limit, Offset: v.page().Offset})
	page := inboxPage{Pager: items.Pager}
	if err == nil && len(items.Items) == 0 {
		page.Repos, err = call(v, api.RepoListOp, api.RepoList{Page: api.Page{Limit: 1}})
	}
	if err != nil {
		return err
	}
	for i, item := range items.Items {
		if i == 0 || item.Turn != items.Items[i-1].Turn {
			page.Groups = append(page.Groups, inboxGroup{Turn: item.Turn, Heading: turnHeadings[item.Turn]})
		}
		group := &page.Groups[len(page.Groups)-1]
		group.Rows = append(group.Rows, inboxRow{item})
	}
	return v.render(view{page: "inbox", title: "Inbox", tab: "inbox", data: page})
}

// outcome is what became of one selected row.
type outcome struct {
	Row   inboxRow
	State string       // promoted, queued or discarded
	Fault *fault.Error // if it was refused
}

type outcomesPage struct {
	Outcomes []outcome
	Reason   string
}

// decideSelected goes on past a refusal, since each row is a decision of its own.
func decideSelected(v *visit) error {
	selected, decision := v.request.PostForm["item"], v.form("decision")
	if len(selected) == 0 || len(selected) > pageSize || (decision != "promote" && decision != "discard") {
		return fault.New(fault.Invalid, "nothing was decided").Hint("tick 1 to %d rows of the inbox, and press Promote or Discard", pageSize)
	}
	outcomes := make([]outcome, len(selected))
	for i, value := range selected {
		var err error
		if outcomes[i].Row, err = parseSelection(value); err != nil {
			return err
		}
	}
	counts := map[string]int{}
	for i := range outcomes {
		o := &outcomes[i]
		var err error
		if o.State, err = decide(v, o.Row, decision); err != nil {
			_, o.Fault = session.Explain(err)
			o.State = "refused"
		}
		counts[o.State]++
	}
	if refused := counts["refused"]; refused > 0 {
		return v.render(view{page: "outcomes", title: templates.Count(refused, "decision was|decisions were") + " refused", tab: "inbox",
			status: http.StatusConflict, data: outcomesPage{outcomes, v.form("reason")}})
	}
	var summary []string
	for _, state := range []string{"promoted", "queued", "discarded"} {
		if counts[state] > 0 {
			summary = append(summary, templates.Count(counts[state], "was|were")+" "+state)
		}
	}
	return v.done(v.back(), strings.Join(summary, ", and ")+".")
}

func decide(v *visit, row inboxRow, decision string) (state string, err error) {
	repo, reason := api.InRepo{Repo: row.Repo}, v.form("reason")
	if row.Kind == "push" {
		var push api.Push
		if held := (api.InPush{InRepo: repo, ID: row.ID}); decision == "discard" {
			push, err = call(v, api.PushDiscardOp, api.PushDiscard{InPush: held, Reason: reason})
		} else {
			push, err = call(v, api.PushPromoteOp, held)
		}
		return push.Verdict, err
	}
	var decided api.Place
	if place := (api.InPlace{InRepo: repo, Place: row.ID}); decision == "discard" {
		decided, err = call(v, api.PlaceDiscardOp, api.PlaceDiscard{InPlace: place, Head: row.Head, Reason: reason})
	} else {
		// The inbox shows no episode, so promoting from it gives trust to none.
		decided, err = call(v, api.PlacePromoteOp, api.PlacePromote{InPlace: place, Head: row.Head, NoWait: true, NoEpisodes: true})
	}
	if decided.State == "open" {
		return "queued", err
	}
	return decided.State, err
}
