package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

func placeRoutes(_, repo routes) {
	repo.get("/places", listPlaces)
	repo.get("/map", showMap)
	repo.get("/places/*", showPlace)
	repo.post("/place/comment", commentOnPlace)
	repo.post("/place/edit", editPlace)
	repo.post("/place/submit", submitReview)
	repo.post("/place/withdraw", withdrawComment)
	repo.post("/place/resolve", resolveThread)
	repo.post("/place/apply", applySuggestion)
	repo.post("/place/mark", markFile)
	repo.post("/place/approve", approvePlace)
	repo.post("/place/request-changes", requestChanges)
	repo.post("/place/dismiss", dismissRequest)
	repo.post("/place/check", checkPlace)
	repo.post("/place/promote", promotePlace)
	repo.post("/place/update", updatePlace)
	repo.post("/place/backport", backportPlace)
	repo.post("/place/revert", revertPlace)
	repo.post("/place/dequeue", dequeuePlace)
	repo.post("/place/discard", discardPlace)
	repo.post("/place/restore", restorePlace)
}

func postedPlace(v *visit) api.InPlace {
	return api.InPlace{InRepo: v.inRepo(), Place: v.form("place")}
}

// seenHead refuses an empty value, which an operation would take to mean the current head.
func seenHead(v *visit) (string, error) {
	if v.form("head") == "" {
		return "", fault.New(fault.Invalid, "the form does not say which revision you saw").Hint("go back to the Place, and try again")
	}
	return v.form("head"), nil
}

// backWithChoices is the form's page, with the episodes and the strategy that were chosen on it.
// Accepting what the policy holds is left out, or anyone's link could tick that box.
func backWithChoices(v *visit) *url.URL {
	back, _ := url.Parse(v.back()) // which has been checked
	query := back.Query()
	if query.Has(trustParam) {
		query.Set(trustParam, strings.Join(v.request.PostForm["episode"], " "))
	}
	if strategy := v.form("strategy"); strategy != "" {
		query.Set("strategy", strategy)
	}
	back.RawQuery = query.Encode()
	return back
}

// backTo ends a form of the Place page. A script needs no page in return.
func backTo(v *visit, fragment, message string, err error) error {
	back := backWithChoices(v)
	if err != nil {
		v.request.PostForm.Set(backField, back.String())
		return err
	}
	if v.wantsPart() {
		return v.echo.NoContent(http.StatusNoContent)
	}
	query := back.Query()
	query.Del("at")
	back.RawQuery, back.Fragment = query.Encode(), fragment
	return v.done(back.String(), message)
}

func isAsShown(p api.PlaceDetail, head string) bool { return p.Head == head && p.State == "open" }

// moveToLatest has a decision on a Place that has since been revised or closed come back to the Place as it is now.
func moveToLatest(v *visit, notice *refusalNotice, sent url.Values) {
	p, err := call(v, api.PlaceShowOp, postedPlace(v))
	if err != nil || isAsShown(p, v.form("head")) {
		return
	}
	seen, query := backWithChoices(v).Query(), url.Values{}
	for _, name := range []string{trustParam, "strategy"} {
		if seen.Has(name) {
			query[name] = seen[name]
		}
	}
	if p.State == "open" {
		query.Set("since", seen.Get("revision"))
		notice.Fault = fault.New(fault.Conflict, "the Place `%s` has been revised since you read it", p.Name).Hint("read revision %d, and decide again", p.Revision)
	}
	query.Set("revision", strconv.Itoa(p.Revision))
	notice.Back = repoURL(v.repo.Name, "places", p.ID) + "?" + query.Encode()
	sent["head"] = nil
	sent.Del("release") // which was a consent to the earlier head
}

func commentOnPlace(v *visit) error {
	in := api.PlaceComment{InPlace: postedPlace(v), Text: v.form("text"), ReplyTo: v.form("reply_to"), Path: v.form("path"), Side: v.form("side"), Revision: v.form("head")}
	line, err := strconv.Atoi(cmp.Or(strings.TrimSpace(v.form("line")), "0"))
	if err != nil {
		return fault.New(fault.Invalid, "the line is not a number").Hint("give a line's number, or none for the whole file")
	}
	in.Line, in.Pending = line, v.form("pending") != ""
	if err := locateDeleted(v, &in); err != nil {
		return err
	}
	c, err := call(v, api.PlaceCommentOp, in)
	if in.Pending {
		if err == nil && v.wantsPart() && in.Path != "" {
			return v.fragment(view{page: "place", data: c}, "pending-comment")
		}
		return backTo(v, "pending", "", err)
	}
	c.ID, c.ReplyTo = cmp.Or(c.ReplyTo, c.ID), ""
	t := threadsOf(in.Place, []api.Comment{c})[0]
	if err == nil && v.wantsPart() && in.Path != "" {
		t.inline = true
		return v.fragment(view{page: "place", data: t}, "thread")
	}
	return backTo(v, t.Anchor(), "", err)
}

func resolveThread(v *visit) error {
	_, err := call(v, api.PlaceResolveOp, api.PlaceResolve{InPlace: postedPlace(v), Comment: v.form("comment"), Undo: v.form("undo") != ""})
	return backTo(v, v.form("anchor"), "", err)
}

func applySuggestion(v *visit) error {
	p, err := call(v, api.PlaceApplyOp, api.PlaceApply{InPlace: postedPlace(v), Comment: v.form("comment")})
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "places", p.ID), "You applied the suggestion, as revision "+strconv.Itoa(p.Revision)+".")
}

func markFile(v *visit) error {
	_, err := call(v, api.PlaceMarkOp, api.PlaceMark{InPlace: postedPlace(v), Path: v.query("path"), Version: v.query("version"), Undo: v.form("undo") != ""})
	return backTo(v, v.query("anchor"), "", err)
}

func approvePlace(v *visit) error {
	head, err := seenHead(v)
	if err != nil {
		return err
	}
	approval, err := call(v, api.PlaceApproveOp, api.PlaceApprove{InPlace: postedPlace(v), Text: v.form("text"), Head: head})
	return backTo(v, "", "You approved revision "+strconv.Itoa(approval.Revision)+".", err)
}

func requestChanges(v *visit) error {
	head, err := seenHead(v)
	if err == nil {
		_, err = call(v, api.PlaceRequestChangesOp, api.PlaceRequestChanges{InPlace: postedPlace(v), Text: v.form("text"), Head: head})
	}
	return backTo(v, "", "You asked for changes.", err)
}

func dismissRequest(v *visit) error {
	_, err := call(v, api.PlaceDismissOp, api.PlaceDismiss{InPlace: postedPlace(v), Reviewer: v.form("reviewer")})
	return backTo(v, "", "The request for changes is set aside.", err)
}

func checkPlace(v *visit) error {
	_, err := call(v, api.PlaceCheckOp, api.PlaceCheck{InPlace: postedPlace(v), Again: true, NoWait: true})
	return backTo(v, "", "", err)
}

func promotePlace(v *visit) error {
	head, err := seenHead(v)
	if err != nil {
		return err
	}
	if err := commentBeforePromotion(v, head); err != nil {
		return backTo(v, "", "", err)
	}
	episodes := v.request.PostForm["episode"]
	p, err := call(v, api.PlacePromoteOp, api.PlacePromote{InPlace: postedPlace(v), Head: head, Strategy: v.form("strategy"),
		Release: v.form("release") != "", NoWait: true, Episodes: episodes, NoEpisodes: len(episodes) == 0})
	if p.State == "promoted" {
		return backTo(v, "", "Promoted `"+p.Name+"`.", err)
	}
	return backTo(v, "", "", err) // the page says where it is in the queue, and keeps that true
}

// commentBeforePromotion saves the text of the form that Promote shares, unless the promotion will be refused as stale.
func commentBeforePromotion(v *visit, head string) error {
	if v.word("text") == "" {
		return nil
	}
	if p, err := call(v, api.PlaceShowOp, postedPlace(v)); err != nil || !isAsShown(p, head) {
		return err
	}
	_, err := call(v, api.PlaceCommentOp, api.PlaceComment{InPlace: postedPlace(v), Text: v.form("text"), Revision: head})
	if err == nil {
		v.request.PostForm.Del("text") // a later failure must not offer to send it again
	}
	return err
}

func dequeuePlace(v *visit) error {
	p, err := call(v, api.PlaceDequeueOp, postedPlace(v))
	return backTo(v, "", "`"+p.Name+"` has left the queue.", err)
}

func discardPlace(v *visit) error {
	head, err := seenHead(v)
	if err != nil {
		return err
	}
	p, err := call(v, api.PlaceDiscardOp, api.PlaceDiscard{InPlace: postedPlace(v), Head: head, Reason: v.form("reason")})
	return backTo(v, "", "Discarded `"+p.Name+"`.", err)
}

func restorePlace(v *visit) error {
	p, err := call(v, api.PlaceRestoreOp, postedPlace(v))
	return backTo(v, "", "`"+p.Name+"` is open again.", err)
}
