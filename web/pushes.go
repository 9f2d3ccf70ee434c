package web

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

func pushRoutes(_, repo routes) {
	repo.get("/pushes", listPushes)
	repo.get("/pushes/:id", showPush)
	repo.get("/pushes/:id/blob/:object/*", serveHeldBlob)
	repo.post("/pushes/:id/promote", promotePush)
	repo.post("/pushes/:id/discard", discardPush)
}

func listPushes(v *visit) error {
	return showList(v, api.PushListOp, api.PushList{InRepo: v.inRepo(), Verdict: v.choice("verdict"), Page: v.page()},
		view{page: "pushes", title: "Pushes", tab: "pushes"})
}

// maxFlaggedEdits is how many findings have their edit shown on a push's page. Each commit has a page with all of its own.
const maxFlaggedEdits = 10

type pushPage struct {
	api.Push
	Refs    updates
	Changes *diffView // of one ref, while the push is held
	Others  []link    // to each ref's changes, if there are several

	Commit    string // if Changes are those of this commit alone
	Edits     []flaggedEdit
	MoreEdits bool
}

// flaggedEdit is what one commit did at a path that a finding names. The push's whole change hides it if a later commit undoes it.
type flaggedEdit struct {
	api.Commit
	Changes *diffView
}

func inPush(v *visit) api.InPush { return api.InPush{InRepo: v.inRepo(), ID: v.param("id")} }

func showPush(v *visit) error {
	// Each file that the page colours is a call of its own.
	request := v.request
	ctx, release := jailer.KeepOpen(v.ctx())
	v.request = request.WithContext(ctx)
	defer func() {
		v.request = request
		release()
	}()
	push, err := call(v, api.PushShowOp, api.PushShow{InPush: inPush(v), Brief: true})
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

// readCommit shows a part of one commit's change.
func (p *pushPage) readCommit(v *visit, commit string, part api.DiffPart) (*diffView, error) {
	changes, err := call(v, api.PushChangesOp, api.PushChanges{InPush: inPush(v), Commit: commit, DiffPart: part})
	if err != nil {
		return nil, err
	}
	shown := showDiffPart(v, changes, repoURL(v.repo.Name, "pushes", p.ID)+"?commit="+changes.Head, part, p.ID)
	for _, f := range shown.Shown {
		f.Anchor = "c" + f.Anchor // the whole change may end at the same commit, on the same page
	}
	return shown, nil
}

func (p *pushPage) readFlaggedEdits(v *visit) error {
	for _, commit := range p.Commits {
		var paths []string
		for _, finding := range p.Findings {
			if finding.Commit == commit.ID && finding.Path != "" && !slices.Contains(paths, finding.Path) {
				paths = append(paths, finding.Path)
			}
		}
		for _, path := range paths {
			if len(p.Edits) == maxFlaggedEdits {
				p.MoreEdits = true
				return nil
			}
			changes, err := p.readCommit(v, commit.ID, api.DiffPart{Path: path})
			if fault.KindOf(err) == fault.NotFound { // the file was renamed away, and only its new path finds it
				changes, err = p.readCommit(v, commit.ID, api.DiffPart{Limit: maxFlaggedEdits})
			}
			if err != nil {
				return err
			}
			p.Edits = append(p.Edits, flaggedEdit{commit.Commit, changes})
			if changes.Whole == "" {
				p.MoreEdits = p.MoreEdits || len(changes.Files) < changes.Total
				break // it has the commit's other files too
			}
		}
	}
	return nil
}

// readChanges starts with the ref that the push is held for.
func (p *pushPage) readChanges(v *visit) (err error) {
	if commit := v.query("commit"); commit != "" && len(p.Commits) > 0 {
		if p.Changes, err = p.readCommit(v, commit, v.diffPart()); err == nil {
			p.Commit = p.Changes.Head
		}
		return err
	}
	if !p.IsOneCommit() && v.query("path") == "" {
		if err := p.readFlaggedEdits(v); err != nil {
			return err
		}
	}
	ref := v.query("ref")
	for _, finding := range p.Findings {
		ref = cmp.Or(ref, finding.Ref)
	}
	for _, u := range p.Refs.Shown {
		if !u.New.IsZero() {
			ref = cmp.Or(ref, u.Ref)
			p.Others = append(p.Others, link{Label: u.Name, URL: "?ref=" + url.QueryEscape(u.Ref), Current: u.Ref == ref})
		}
	}
	changes, err := call(v, api.PushChangesOp, api.PushChanges{InPush: inPush(v), Ref: ref, DiffPart: v.diffPart()})
	switch kind := fault.KindOf(err); {
	case kind == fault.Denied, kind == fault.Conflict: // it is for maintainers, or has just been decided
		return nil
	case kind == fault.NotFound && v.repo.Home != "": // only the home knows it
		return nil
	}
	p.Changes = showDiffPart(v, changes, repoURL(v.repo.Name, "pushes", p.ID)+"?ref="+url.QueryEscape(ref), v.diffPart(), p.ID)
	return err
}

func promotePush(v *visit) error {
	return act(v, api.PushPromoteOp, inPush(v), "The push is promoted.")
}

func discardPush(v *visit) error {
	return act(v, api.PushDiscardOp, api.PushDiscard{InPush: inPush(v), Reason: v.form("reason")}, "The push is discarded.")
}
