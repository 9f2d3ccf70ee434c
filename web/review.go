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

func (v *visit) postedPlace() api.InPlace {
	return api.InPlace{InRepo: v.inRepo(), Place: v.form("place")}
}

// seenHead is never empty, which to an operation would mean whatever the head is by now.
func (v *visit) seenHead() (string, error) {
	if v.form("head") == "" {
		return "", fault.New(fault.Invalid, "the form does not say which revision you saw").Hint("go back to the Place, and try again")
	}
	return v.form("head"), nil
}

// backWithChoices is the form's page, with the episodes and the strategy that were chosen on it.
// Accepting what the policy holds is left out, or anyone's link could tick that box.
func (v *visit) backWithChoices() *url.URL {
	back, _ := url.Parse(v.back()) // which has been checked
	query := back.Query()
	if query.Has(trustParam) {
		query.Set(trustParam, strings.Join(v.Request().PostForm["episode"], " "))
	}
	if strategy := v.form("strategy"); strategy != "" {
		query.Set("strategy", strategy)
	}
	back.RawQuery = query.Encode()
	return back
}

// backTo ends a form of the Place page. A script needs no page in return.
func (v *visit) backTo(fragment, message string, err error) error {
	back := v.backWithChoices()
	if err != nil {
		v.Request().PostForm.Set(backField, back.String())
		return err
	}
	if v.wantsPart() {
		return v.NoContent(http.StatusNoContent)
	}
	query := back.Query()
	query.Del("at")
	back.RawQuery, back.Fragment = query.Encode(), fragment
	return v.done(back.String(), message)
}

func isAsShown(p api.PlaceDetail, head string) bool { return p.Head == head && p.State == "open" }

// leadOnward changes the refusal of a form whose Place has been revised or closed since it was shown.
func (v *visit) leadOnward(page *failure) {
	p, err := call(v, api.PlaceShowOp, v.postedPlace())
	if err != nil || isAsShown(p, v.form("head")) {
		return
	}
	seen, query := v.backWithChoices().Query(), url.Values{}
	for _, name := range []string{trustParam, "strategy"} {
		if seen.Has(name) {
			query[name] = seen[name]
		}
	}
	if p.State == "open" {
		query.Set("since", seen.Get("revision"))
		page.Fault = fault.New(fault.Conflict, "the Place `%s` has been revised since you read it", p.Name).Hint("read revision %d, and decide again", p.Revision)
	}
	page.Onward, page.Action = true, repoURL(v.repo.Name, "places", p.ID)+"?"+query.Encode()
}

func commentOnPlace(v *visit) error {
	in := api.PlaceComment{InPlace: v.postedPlace(), Text: v.form("text"), ReplyTo: v.form("reply_to"), Path: v.form("path"), Side: v.form("side"), Revision: v.form("head")}
	line, err := strconv.Atoi(cmp.Or(strings.TrimSpace(v.form("line")), "0"))
	if err != nil {
		return fault.New(fault.Invalid, "the line is not a number").Hint("give a line's number, or none for the whole file")
	}
	in.Line = line
	c, err := call(v, api.PlaceCommentOp, in)
	c.ID, c.ReplyTo = cmp.Or(c.ReplyTo, c.ID), ""
	t := threadsOf(in.Place, []api.Comment{c})[0]
	if err == nil && v.wantsPart() && in.Path != "" {
		t.inline = true
		return v.fragment(view{page: "place", data: t}, "thread")
	}
	return v.backTo(t.Anchor(), "", err)
}

func resolveThread(v *visit) error {
	_, err := call(v, api.PlaceResolveOp, api.PlaceResolve{InPlace: v.postedPlace(), Comment: v.form("comment"), Undo: v.form("undo") != ""})
	return v.backTo(v.form("anchor"), "", err)
}

func markFile(v *visit) error {
	_, err := call(v, api.PlaceMarkOp, api.PlaceMark{InPlace: v.postedPlace(), Path: v.form("path"), Version: v.form("version"), Undo: v.form("undo") != ""})
	return v.backTo(v.form("anchor"), "", err)
}

func approvePlace(v *visit) error {
	head, err := v.seenHead()
	if err != nil {
		return err
	}
	approval, err := call(v, api.PlaceApproveOp, api.PlaceApprove{InPlace: v.postedPlace(), Text: v.form("text"), Head: head})
	return v.backTo("", "You approved revision "+strconv.Itoa(approval.Revision)+".", err)
}

func requestChanges(v *visit) error {
	head, err := v.seenHead()
	if err == nil {
		_, err = call(v, api.PlaceRequestChangesOp, api.PlaceRequestChanges{InPlace: v.postedPlace(), Text: v.form("text"), Head: head})
	}
	return v.backTo("", "You asked for changes.", err)
}

func dismissRequest(v *visit) error {
	_, err := call(v, api.PlaceDismissOp, api.PlaceDismiss{InPlace: v.postedPlace(), Reviewer: v.form("reviewer")})
	return v.backTo("", "The request for changes is set aside.", err)
}

func checkPlace(v *visit) error {
	_, err := call(v, api.PlaceCheckOp, api.PlaceCheck{InPlace: v.postedPlace(), Again: true, NoWait: true})
	return v.backTo("", "", err)
}

func promotePlace(v *visit) error {
	head, err := v.seenHead()
	if err != nil {
		return err
	}
	if err := v.commentBeforePromotion(head); err != nil {
		return v.backTo("", "", err)
	}
	episodes := v.Request().PostForm["episode"]
	p, err := call(v, api.PlacePromoteOp, api.PlacePromote{InPlace: v.postedPlace(), Head: head, Strategy: v.form("strategy"),
		Release: v.form("release") != "", NoWait: true, Episodes: episodes, NoEpisodes: len(episodes) == 0})
	if p.State == "promoted" {
		return v.backTo("", "Promoted `"+p.Name+"`.", err)
	}
	return v.backTo("", "", err) // the page says where it is in the queue, and keeps that true
}

// commentBeforePromotion saves the text of the form that Promote shares, unless the promotion will be refused as stale.
func (v *visit) commentBeforePromotion(head string) error {
	if v.word("text") == "" {
		return nil
	}
	if p, err := call(v, api.PlaceShowOp, v.postedPlace()); err != nil || !isAsShown(p, head) {
		return err
	}
	_, err := call(v, api.PlaceCommentOp, api.PlaceComment{InPlace: v.postedPlace(), Text: v.form("text"), Revision: head})
	if err == nil {
		v.Request().PostForm.Del("text") // a later failure must not offer to send it again
	}
	return err
}

func dequeuePlace(v *visit) error {
	p, err := call(v, api.PlaceDequeueOp, v.postedPlace())
	return v.backTo("", "`"+p.Name+"` has left the queue.", err)
}

func discardPlace(v *visit) error {
	head, err := v.seenHead()
	if err != nil {
		return err
	}
	p, err := call(v, api.PlaceDiscardOp, api.PlaceDiscard{InPlace: v.postedPlace(), Head: head, Reason: v.form("reason")})
	return v.backTo("", "Discarded `"+p.Name+"`.", err)
}

func restorePlace(v *visit) error {
	p, err := call(v, api.PlaceRestoreOp, v.postedPlace())
	return v.backTo("", "`"+p.Name+"` is open again.", err)
}
