// Package tasks keeps the work that people and agents ask of each other.
//
// A task is a chain of signed operations under a hidden ref, each of which carries the whole state of the task
// after it. Moving that ref is a compare-and-swap, so of many who claim a task at once, one gets it.
package tasks

import (
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	refPrefix        = refs.Hidden + "tasks/"
	operationVersion = 1
)

// State is where a task is in its life.
type State string

// The states of a task.
const (
	Open   State = chain.Open
	Closed State = "closed"
)

// The kinds of operation. The ledger entry that carries one alone has "task-" before its kind.
const (
	KindOpen    = "open"
	KindComment = "comment"
	KindAssign  = "assign"
	KindClaim   = "claim"
	KindClose   = "close"
	KindReopen  = "reopen"
)

// Task is work that someone wants done.
type Task struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"`
	State    State     `json:"state"`
	Author   string    `json:"author"`
	Assigned string    `json:"assigned,omitempty"` // only they may claim it
	Attempts int       `json:"attempts,omitempty"` // that they make side by side, if more than one
	Claim    Claim     `json:"claim,omitzero"`
	Comments int       `json:"comments,omitempty"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	ClosedBy string    `json:"closed_by,omitempty"`
	Place    string    `json:"place,omitempty"` // the ID of the Place whose promotion closed it

	tip object.ID
}

// MaxAttempts is how many attempts at one task an assignment may ask for.
const MaxAttempts = 8

// PlaceName names the Place in which an agent works on a task. attempt counts from 1, and is 0 if there is only one.
func PlaceName(task string, attempt int) string {
	if attempt == 0 {
		return "task-" + task
	}
	return "task-" + task + "-" + strconv.Itoa(attempt)
}

// Claim is a lease on a task. It ends by itself, so an agent that dies keeps nothing.
type Claim struct {
	By    string    `json:"by"`
	Run   string    `json:"run,omitempty"`
	Until time.Time `json:"until"`
	// Attempt is set when the claim is for an attempt of the run that has yet to start.
	Attempt int `json:"attempt,omitempty"`
}

// Claimed reports whether the claim holds at a time. A closed task keeps the claim that it was closed under.
func (t Task) Claimed(now time.Time) bool {
	return t.Claim.By != "" && (t.State == Closed || now.Before(t.Claim.Until))
}

// Holder is who has the task at a time, if anyone does.
func (t Task) Holder(now time.Time) string {
	if t.Claimed(now) {
		return t.Claim.By
	}
	return t.Assigned
}

// Operation is one link in a task's chain. Operations are ordered by Time and ID, not by their order in it.
type Operation struct {
	Version  int        `json:"version"`
	Repo     object.ID  `json:"repo"`
	Previous object.ID  `json:"previous,omitzero"`
	ID       string     `json:"id"`
	Time     time.Time  `json:"time"`
	Kind     string     `json:"kind"`
	Actor    refs.Actor `json:"actor"`
	Text     string     `json:"text,omitempty"` // a comment, or the body that it was opened with
	Task     Task       `json:"task"`
}

// OperationsOf returns what a ledger's update added to a task, oldest first: the whole chain if it was
// replaced, and nothing if the ref is no task's.
func OperationsOf(src object.Source, u refs.Update) ([]Operation, error) {
	if !strings.HasPrefix(u.Ref, refPrefix) {
		return nil, nil
	}
	return chain.Between(u.Old, u.New, func(id object.ID) (Operation, object.ID, error) {
		op, err := ReadOperation(src, id)
		return op, op.Previous, err
	})
}

// ReadOperation decodes one link of a task's chain.
func ReadOperation(src object.Source, id object.ID) (op Operation, err error) {
	err = refs.ReadRecord(src, id, operationVersion, &op)
	op.Task.tip = id
	return op, err
}

// record signs the operation that leaves the task as t, and returns the update of its ref.
func (t *Task) record(at *refs.Snapshot, objects *refs.Quarantine, by identity.Principal, op Operation) (_ refs.Update, err error) {
	t.Updated = time.Now().UTC()
	if op.ID == "" {
		op.ID, op.Time = refs.NewID(), t.Updated
	}
	op.Version, op.Repo, op.Previous, op.Actor, op.Task = operationVersion, at.RepoID(), t.tip, by.Actor, *t
	t.tip, err = objects.PutRecord(by.Signer, "Task "+t.ID+": "+op.Kind, op, t.tip)
	return refs.Update{Ref: refPrefix + t.ID, Old: op.Previous, New: t.tip}, err
}
