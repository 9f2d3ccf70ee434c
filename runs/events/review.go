package events

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// ofReview returns the events of what an update did to a Place's review, beyond single comments and verdicts.
func (f *Feed) ofReview(entry refs.Entry, u refs.Update) (all []Event, err error) {
	if entry.Kind == places.KindImport {
		return nil, nil
	}
	ops, err := places.OperationsOf(f.git, u)
	if len(ops) == 0 || ops[0].Previous != u.Old {
		return nil, err
	}
	var wasDraft bool
	if !u.Old.IsZero() {
		before, err := places.ReadOperation(f.git, u.Old)
		if err != nil {
			return nil, err
		}
		wasDraft = before.Place.Draft
	}
	for i, op := range ops {
		e := eventOn(entry, op)
		if wasDraft && !op.Place.Draft {
			e.Kind = PlaceReady
			all = append(all, e)
		}
		wasDraft = op.Place.Draft
		if op.Edit != nil {
			for _, reviewer := range op.Edit.Request {
				e.Kind, e.Reviewer = ReviewRequested, reviewer
				all = append(all, e)
			}
		}
		if op.InReview && (i+1 == len(ops) || !ops[i+1].Joined) {
			first := i
			for first > 0 && ops[first].Joined {
				first--
			}
			e.noteReview(ops[first : i+1])
			all = append(all, e)
		}
	}
	return all, nil
}

// noteReview puts all of a review into one event, so that an agent needs no other.
func (e *Event) noteReview(ops []places.Operation) {
	var parts []string
	for _, op := range ops {
		if op.Kind != places.KindComment {
			e.Verdict = placeKinds[op.Kind]
		}
		c := op.Comment
		if c == nil {
			continue
		}
		var where string
		switch {
		case c.ReplyTo != "":
			where = " in reply to " + c.ReplyTo
		case c.Line > 0:
			where = fmt.Sprintf(" on %s:%d", c.Path, c.Line)
		case c.Path != "":
			where = " on " + c.Path
		}
		e.Comments, parts = append(e.Comments, c.ID), append(parts, fmt.Sprintf("Comment %s%s:\n%s", c.ID, where, c.Text))
	}
	e.Kind, e.Text = ReviewSubmitted, strings.Join(parts, "\n\n")
}

// IsAnyOf reports whether a listener for these kinds wants the event. A review also stands for its comments and its verdict.
func (e Event) IsAnyOf(kinds []string) bool {
	if e.inReview {
		return false
	}
	return slices.Contains(kinds, e.Kind) || (e.Kind == ReviewSubmitted && (slices.Contains(kinds, Comment) || slices.Contains(kinds, cmp.Or(e.Verdict, Comment))))
}
