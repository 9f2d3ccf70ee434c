package report

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// The kinds of [Moment] that are no kind of operation.
const (
	momentTitle       = "title"
	momentDescription = "description"
	momentDraft       = "draft"
	momentReady       = "ready"
	momentOwner       = "hand-over"
	momentRequest     = "review-requested"
	momentUnrequest   = "reviewer-removed"
)

// Moment is one line of a Place's timeline.
type Moment struct {
	Time     time.Time
	Kind     string
	Actor    refs.Actor
	Revision int
	Text     string // what the actor did, in words that follow their name
}

// Timeline lists what has happened to a Place, oldest first.
func Timeline(s *places.Store, p places.Place) (moments []Moment, err error) {
	var ops []places.Operation
	for op, err := range s.Operations(p) {
		if err != nil {
			return nil, err
		}
		ops = append(ops, op)
	}
	var before places.Place
	for _, op := range slices.Backward(ops) {
		moments, before = append(moments, momentsOf(&op, &before)...), op.Place
	}
	return moments, nil
}

// momentsOf describes an operation, given the Place before it.
func momentsOf(op *places.Operation, before *places.Place) (moments []Moment) {
	p := &op.Place
	add := func(happened bool, kind, text string) {
		if happened {
			moments = append(moments, Moment{p.Updated, kind, op.Actor, p.Revision, text})
		}
	}
	text := describeOperation(op)
	add(text != "", op.Kind, text)
	add(p.Draft && !before.Draft, momentDraft, "made it a draft")
	add(!p.Draft && before.Draft, momentReady, "marked it ready")
	add(p.Description != before.Description && before.ID != "", momentDescription, "changed the description")
	if op.Edit == nil {
		return moments
	}
	add(op.Edit.Title != "", momentTitle, "changed the title to "+strconv.Quote(p.Title))
	add(op.Edit.Owner != "", momentOwner, "handed it from "+before.Owner+" to "+p.Owner)
	for _, name := range op.Edit.Unrequest {
		add(true, momentUnrequest, "withdrew the request for a review by "+name)
	}
	for _, name := range op.Edit.Request {
		add(true, momentRequest, "asked "+name+" for a review")
	}
	return moments
}

func describeOperation(op *places.Operation) string {
	p, revision := &op.Place, "revision "+strconv.Itoa(op.Place.Revision)
	switch {
	case op.Kind == places.KindComment && op.Comment != nil && op.Comment.Path != "":
		return "commented on " + op.Comment.Path
	case op.Kind == places.KindResolve && op.Resolution != nil && !op.Resolution.Resolved:
		return "reopened a thread"
	case op.Kind == places.KindCheck && slices.ContainsFunc(op.Checks, func(r places.Result) bool { return !r.Passed() }):
		return "checked " + revision + ", which did not pass"
	}
	return map[string]string{
		places.KindOpen: "opened it", places.KindPush: "pushed " + revision, places.KindUpdate: "rebased it, as " + revision,
		places.KindRetarget: "set its target to " + cmp.Or(p.ParentName, p.Target, "the trunk"),
		places.KindComment:  "commented", places.KindResolve: "resolved a thread", places.KindApprove: "approved " + revision,
		places.KindRequestChanges: "requested changes to " + revision, places.KindDismiss: "set aside the request for changes by " + op.Dismissed,
		places.KindCheck: "checked " + revision, places.KindQueue: "queued it", places.KindDequeue: "took it out of the queue",
		places.KindPromote: "promoted it", places.KindDiscard: "discarded it", places.KindRestore: "restored it",
	}[op.Kind]
}
