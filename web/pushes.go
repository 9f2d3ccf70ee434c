package web

import (
	"cmp"
	"net/url"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

func listPushes(v *visit) error {
	return showList[api.Push](v, "push list", api.PushList{InRepo: v.inRepo(), Verdict: v.choice("verdict"), Page: v.page()},
		view{page: "pushes", title: "Pushes", tab: "pushes"})
}

type pushPage struct {
	api.Push
	Refs    updates
	Changes *diffView // of one ref, while the push is held
	Others  []link    // to each ref's changes, if there are several
}

func (v *visit) inPush() api.InPush { return api.InPush{InRepo: v.inRepo(), ID: v.Param("id")} }

func showPush(v *visit) error {
	push, err := call[api.Push](v, "push show", api.PushShow{InPush: v.inPush(), Brief: true})
	if err != nil {
		return err
	}
	page := pushPage{Push: push, Refs: v.updates(push.Updates, len(push.Updates), push.Verdict == "promoted")}
	// On a follower, only a push that is held here has changes to read, and can be decided.
	if push.Verdict == "held" && (!v.refreshing() || v.repo.Home != "") {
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
	switch kind := fault.KindOf(err); {
	case kind == fault.Denied, kind == fault.Conflict: // it is for maintainers, or has just been decided
		return nil
	case kind == fault.NotFound && v.repo.Home != "": // only the home knows it
		return nil
	}
	p.Changes = v.showDiff(changes, repoURL(v.repo.Name, "pushes", p.ID)+"?ref="+url.QueryEscape(ref))
	p.Changes.Held = true
	return err
}

func decidePush(operation, message string) handler {
	return func(v *visit) error { return v.act(operation, v.inPush(), message) }
}
