// Package events says what happened in a repository, in the words that agents and people use.
//
// No event is stored. Each is derived from a ledger entry and the records that it names, so every
// reader gets the same events under the same IDs, at any later time.
package events

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

// maxEncoded leaves an event small enough to be sent to a run.
const maxEncoded = 63 << 10

// The kinds of event.
const (
	Push             = "push"
	PushHeld         = "push-held"
	PlaceConflicted  = "place-conflicted" // with its target
	PlaceOpened      = "place-opened"     // without a push
	PlacePromoted    = "place-promoted"
	PlaceDiscarded   = "place-discarded"
	PlaceRestored    = "place-restored"
	PlaceLeftQueue   = "place-left-queue" // without landing
	PlaceReady       = "place-ready"      // it is no longer a draft
	ReviewRequested  = "review-requested"
	ReviewSubmitted  = "review-submitted" // pending comments were published
	Comment          = "comment"
	Approved         = "approved"
	ChangesRequested = "changes-requested"
	CheckFailed      = "check-failed"
	ChecksPassed     = "checks-passed"
	TaskOpened       = "task-opened"
	TaskAssigned     = "task-assigned"
	TaskComment      = "task-comment"
	TaskClosed       = "task-closed"
	RunAsked         = "run-asked" // it sleeps on a question, or has ended with one
	RunSucceeded     = "run-succeeded"
	RunFailed        = "run-failed"
	RunCancelled     = "run-cancelled"
	Schedule         = "schedule"
	Webhook          = "webhook"
)

// Kinds lists every kind of event.
func Kinds() []string {
	return []string{Push, PushHeld, PlaceOpened, PlaceConflicted, PlacePromoted, PlaceDiscarded, PlaceRestored, PlaceLeftQueue, PlaceReady, ReviewRequested, ReviewSubmitted,
		Comment, Approved, ChangesRequested, CheckRequested, CheckFailed, ChecksPassed,
		TaskOpened, TaskAssigned, TaskComment, TaskClosed, RunAsked, RunSucceeded, RunFailed, RunCancelled, Schedule, Webhook}
}

// Event is one thing that happened. Its JSON is what runs, followers and webhooks all get.
type Event struct {
	ID       string    `json:"id"`  // SEQ.N, since one entry can hold several
	Seq      int       `json:"seq"` // of its ledger entry
	Time     time.Time `json:"time"`
	Repo     string    `json:"repo"`
	Kind     string    `json:"kind"`
	Actor    string    `json:"actor"`
	URL      string    `json:"url"`           // of the page where a person can act on it
	Run      string    `json:"run,omitempty"` // that acted, or ended
	Ref      string    `json:"ref,omitempty"`
	Push     string    `json:"push,omitempty"` // that is held
	Old      string    `json:"old,omitempty"`
	Commit   string    `json:"commit,omitempty"`
	Place    string    `json:"place,omitempty"`
	PlaceID  string    `json:"place_id,omitempty"`
	Owner    string    `json:"owner,omitempty"`  // of the Place
	Target   string    `json:"target,omitempty"` // of the Place
	Task     string    `json:"task,omitempty"`
	Assignee string    `json:"assignee,omitempty"`
	Attempts int       `json:"attempts,omitempty"` // at the task, if more than one is asked for
	Attempt  int       `json:"attempt,omitempty"`  // which of those the run that is sent this makes
	Title    string    `json:"title,omitempty"`
	Comment  string    `json:"comment,omitempty"`  // its ID
	Comments []string  `json:"comments,omitempty"` // the IDs of those in a review
	Verdict  string    `json:"verdict,omitempty"`  // of a review: approved or changes-requested
	Reviewer string    `json:"reviewer,omitempty"` // who is asked for one
	Path     string    `json:"path,omitempty"`
	Line     int       `json:"line,omitempty"`
	Checks   []string  `json:"checks,omitempty"` // that failed
	Trigger  string    `json:"trigger,omitempty"`
	Text     string    `json:"text,omitempty"`
	Cut      bool      `json:"cut,omitempty"` // the end of Text is missing

	// Origin is who brought it about: the actor or, where the forge acted by itself, the pusher of that revision.
	Origin refs.Actor `json:"-"`
	// Peer is the other forge that it came from, if any.
	Peer string `json:"-"`
	// Cause is Text without its hint, if Text tells of a fault.
	Cause string `json:"-"`

	inReview bool // a review-submitted event repeats it
}

// Encode gives one line of JSON that a run can be sent.
func (e Event) Encode() string {
	for {
		var line bytes.Buffer
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(e) // it holds only strings and numbers
		// Texts that passed the Jailer apart can look like a secret side by side.
		if masked := jailer.Mask(line.String()); len(masked) <= maxEncoded && json.Valid([]byte(masked)) || e.Text == "" {
			return strings.TrimSpace(masked)
		}
		e.Text, e.Cut = strings.ToValidUTF8(e.Text[:len(e.Text)*3/4], ""), true
	}
}

// Summary is one line for people.
func (e Event) Summary() string {
	subject := cmp.Or(e.Trigger, e.Place, strings.TrimPrefix(e.Ref, refs.Heads), e.Task, e.Push)
	if e.Title != "" && e.Title != subject {
		subject += " (" + e.Title + ")"
	}
	return fmt.Sprintf("%s by %s: %s", e.Kind, e.Actor, subject)
}

// A Position is a point among a repository's events: just after number N of the entry Seq.
type Position struct{ Seq, N int }

// End is the Position after all the events of an entry.
func End(seq int) Position { return Position{seq, math.MaxInt} }

// ParsePosition reads an event's ID, or an entry's number.
func ParsePosition(typed string) (Position, error) {
	entry, number, dotted := strings.Cut(strings.TrimSpace(typed), ".")
	seq, err := strconv.ParseUint(entry, 10, 62)
	n, nErr := strconv.ParseUint(number, 10, 62)
	switch {
	case err != nil || dotted && nErr != nil:
		return Position{}, fault.New(fault.Usage, "--after is not a sequence number").Hint("give an event's seq, like 42, or its id, like 42.1")
	case !dotted:
		return End(int(seq)), nil
	}
	return Position{int(seq), int(n)}, nil
}

// Position is the point just after the event.
func (e Event) Position() Position {
	p, _ := ParsePosition(e.ID)
	return p
}
