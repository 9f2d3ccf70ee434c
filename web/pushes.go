package web

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// maxUpdatesInRow keeps an import of a thousand tags from filling a list.
const maxUpdatesInRow = 4

// update is a ref's change, as a page shows it.
type update struct {
	refs.Update
	Name   string
	Hidden bool // one of the forge's own records
}

// updates is the start of a list of them.
type updates struct {
	Shown []update
	More  int
}

// Updates prepares the part "updates" for a row.
func (*frame) Updates(all []refs.Update) updates { return firstUpdates(all, maxUpdatesInRow) }

func firstUpdates(all []refs.Update, limit int) updates {
	out := updates{More: max(len(all)-limit, 0)}
	for _, u := range all[:len(all)-out.More] {
		name := strings.TrimPrefix(strings.TrimPrefix(u.Ref, refs.Heads), "refs/")
		out.Shown = append(out.Shown, update{u, name, strings.HasPrefix(u.Ref, "refs/bailey/")})
	}
	return out
}

// choice is a parameter of the query for which "all" means none.
func (v *visit) choice(name string) string {
	if value := v.QueryParam(name); value != "all" {
		return value
	}
	return ""
}

func listPushes(v *visit) error {
	pushes, err := list[api.Push](v, "push list", api.PushList{InRepo: v.inRepo(), Verdict: v.choice("verdict"), Page: v.page()})
	if err != nil {
		return err
	}
	return v.render(view{page: "pushes", title: "Pushes", tab: "pushes", data: pushes})
}

type pushPage struct {
	api.Push
	Refs    updates
	Changes *diffView // of one ref, while the push is held
	Others  []link    // to each ref's changes, if there are several
}

func (v *visit) inPush() api.InPush { return api.InPush{InRepo: v.inRepo(), ID: v.Param("id")} }

func showPush(v *visit) error {
	push, err := call[api.Push](v, "push show", v.inPush())
	if err != nil {
		return err
	}
	page := pushPage{Push: push, Refs: firstUpdates(push.Updates, len(push.Updates))}
	if push.Verdict == "held" && !v.refreshing() {
		if err := page.readChanges(v); err != nil {
			return err
		}
	}
	return v.render(view{page: "push", title: "Push " + push.ID, tab: "pushes", data: page})
}

// readChanges starts with the ref that the push is held for.
func (p *pushPage) readChanges(v *visit) error {
	ref := v.QueryParam("ref")
	for _, finding := range p.Findings {
		ref = cmp.Or(ref, finding.Ref)
	}
	for _, u := range p.Refs.Shown {
		if !u.New.IsZero() {
			ref = cmp.Or(ref, u.Ref)
			p.Others = append(p.Others, link{Label: u.Name, URL: "?ref=" + url.QueryEscape(u.Ref), Current: u.Ref == ref})
		}
	}
	changes, err := call[api.Diff](v, "push changes", api.PushChanges{InPush: v.inPush(), Ref: ref, DiffPart: v.diffPart()})
	switch fault.KindOf(err) {
	case fault.Denied, fault.Conflict: // it is for maintainers, or has just been decided
		return nil
	}
	p.Changes = v.showDiff(changes, repoURL(v.repo.Name, "pushes", p.ID)+"?ref="+url.QueryEscape(ref))
	p.Changes.Held = true
	return err
}

func decidePush(operation, message string) handler {
	return func(v *visit) error { return v.act(operation, v.inPush(), message) }
}
