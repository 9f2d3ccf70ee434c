// Package triggers starts and wakes runs when something happens in a repository.
//
// The trunk's file only proposes a trigger. It acts once the human whose agent it names has enabled
// it, and only for as long as it reads as it did then. So changing the file gets nobody another's
// agents or models. `agent configure` proposes and enables one at once, which is stored with its consent.
//
// An [Engine] reads the ledger from where each trigger stopped. A firing's record names its event,
// so after a crash the ledger itself says which events have fired.
package triggers

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bmatcuk/doublestar/v4"
	"github.com/robfig/cron/v3"
)

// Trigger is one entry of the file. Its JSON is what an owner consents to, so a new field must be omitted when empty.
type Trigger struct {
	Name     string   `json:"name"`
	On       []string `json:"on"`
	Branches []string `json:"branches,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	Cron     string   `json:"cron,omitempty"`
	Peers    []string `json:"peers,omitempty"`
	As       string   `json:"as"`

	Wake    string        `json:"wake,omitempty"`
	Run     string        `json:"run,omitempty"`
	Harness string        `json:"harness,omitempty"`
	Prompt  string        `json:"prompt,omitempty"`
	Model   string        `json:"model,omitempty"`
	Budget  int           `json:"budget,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`

	PerHour  int `json:"per_hour"`
	MaxDepth int `json:"max_depth"`

	schedule cron.Schedule
	digest   string
}

// Digest changes with anything that the trigger would do.
func (t Trigger) Digest() string {
	encoded, _ := json.Marshal(t) // it holds only strings and numbers
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

// Starter is the name under which the trigger starts runs. No account can have it.
func (t Trigger) Starter() string { return runs.TriggerPrefix + t.Name }

func (t Trigger) starts() bool { return t.Run != "" || t.Harness != "" }

// The kinds of event that are meant for one actor: the Place's owner, or the task's assignee.
var (
	forOwner = []string{events.Comment, events.Approved, events.ChangesRequested, events.ReviewSubmitted, events.CheckFailed, events.ChecksPassed, events.PlaceLeftQueue,
		events.PlaceConflicted}
	forAssignee = []string{events.TaskAssigned, events.TaskComment}
)

// Kinds are the events that a trigger can listen for.
func Kinds() []string {
	return slices.Concat([]string{events.Push, events.Schedule, events.Webhook}, forAssignee, []string{events.ReviewRequested}, forOwner)
}

// isVerdict reports whether an event is what the checks, the queue or its target made of someone's work.
func isVerdict(e events.Event) bool {
	return e.Kind == events.CheckFailed || e.Kind == events.ChecksPassed || e.Kind == events.PlaceConflicted ||
		(e.Kind == events.PlaceLeftQueue && e.Actor != e.Origin.Name)
}

// matches reports whether an event is one that the trigger listens for.
func (t Trigger) matches(e events.Event, trunk string) bool {
	names := func(name string) bool { return strings.EqualFold(name, t.As) }
	switch {
	case !e.IsAnyOf(t.On), e.Peer != "" && !slices.Contains(t.Peers, strings.ToLower(e.Peer)):
		return false
	case names(e.Origin.Name) && !e.Origin.Human() && !isVerdict(e):
		return false // an agent's own actions do not fire its trigger, though the forge's verdicts on its work do
	case slices.Contains(forOwner, e.Kind):
		return names(e.Owner)
	case e.Kind == events.ReviewRequested:
		return names(e.Reviewer)
	case slices.Contains(forAssignee, e.Kind):
		return names(e.Assignee)
	case e.Kind != events.Push:
		return e.Trigger == t.Name
	case t.Branches == nil && t.Tags == nil:
		return e.Ref == refs.Heads+trunk
	}
	return covers(t.Branches, refs.Heads, e.Ref) || covers(t.Tags, refs.Tags, e.Ref)
}

func covers(patterns []string, space, ref string) bool {
	name, inside := strings.CutPrefix(ref, space)
	return inside && slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}
