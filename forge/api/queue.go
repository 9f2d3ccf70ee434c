package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// QueueListOp lists the Places that wait to land.
var QueueListOp = Op[QueueList, []QueueEntry]{Name: "queue list", Needs: access.Read,
	Summary: "List the Places that wait to land, from the front",
	Details: "Each target has its own queue. An entry is `checking`, `waiting` for its turn or for the Place beneath it,\n" +
		"or `blocked` until its broken target is mended."}

// QueueList is the input of `queue list`.
type QueueList struct {
	InRepo
	Page
}

// QueueEntry is a Place in the queue of its target.
type QueueEntry struct {
	Place    string `json:"place"`
	PlaceID  string `json:"place_id"`
	Title    string `json:"title"`
	Owner    string `json:"owner"`
	Target   string `json:"target"`           // the protected branch that it lands on
	Position int    `json:"position"`         // in that target's queue, from 1
	State    string `json:"state"`            // checking, waiting or blocked
	Reason   string `json:"reason,omitempty"` // why it is not being checked, unless it only waits for its turn
	// QueuedBy is the maintainer who promoted it. It is empty if auto_paths did.
	QueuedBy string    `json:"queued_by,omitempty"`
	Queued   time.Time `json:"queued"`
}
