package places

import (
	"cmp"
	"slices"
	"strconv"
	"time"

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
	Thread   string // that a comment or a resolution is in
}

// momentsOf describes an operation, given the Place before it.
func momentsOf(op *Operation, before *Place) (moments []Moment) {
	p, thread := &op.Place, ""
	if op.Comment != nil {
		thread = cmp.Or(op.Comment.ReplyTo, op.Comment.ID)
	} else if op.Resolution != nil {
		thread = op.Resolution.Thread
	}
	add := func(happened bool, kind, text string) {
		if happened {
			moments = append(moments, Moment{p.Updated, kind, op.Actor, p.Revision, text, thread})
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

func describeOperation(op *Operation) string {
	p, revision := &op.Place, "revision "+strconv.Itoa(op.Place.Revision)
	switch {
	case op.Suggestion != "":
		return "applied a suggestion, as " + revision
	case op.Kind == KindComment && op.Comment != nil && op.Comment.Path != "":
		return "commented on " + op.Comment.Path
	case op.Kind == KindResolve && op.Resolution != nil && !op.Resolution.Resolved:
		return "reopened a thread"
	case op.Kind == KindCheck && slices.ContainsFunc(op.Checks, func(r Result) bool { return !r.Passed() }):
		return "checked " + revision + ", which did not pass"
	}
	return map[string]string{
		KindOpen: "opened it", KindPush: "pushed " + revision, KindUpdate: "rebased it, as " + revision,
		KindRetarget: "set its target to " + cmp.Or(p.ParentName, p.Target, "the trunk"),
		KindComment:  "commented", KindResolve: "resolved a thread", KindApprove: "approved " + revision,
		KindRequestChanges: "requested changes to " + revision, KindDismiss: "set aside the request for changes by " + op.Dismissed,
		KindCheck: "checked " + revision, KindQueue: "queued it", KindDequeue: "took it out of the queue",
		KindPromote: "promoted it", KindDiscard: "discarded it", KindRestore: "restored it",
	}[op.Kind]
}
