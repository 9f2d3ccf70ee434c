package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on reviews.
var (
	PlaceCommentOp = Op[PlaceComment, Comment]{Name: "place comment", Needs: access.Write,
		Summary: "Comment on a Place or one of its lines, or reply"}
	PlaceResolveOp = Op[PlaceResolve, Comment]{Name: "place resolve", Needs: access.Write,
		Summary: "Mark a thread of comments as dealt with"}
	PlaceApplyOp = Op[PlaceApply, Place]{Name: "place apply", Needs: access.Revise,
		Summary: "Commit the change that a comment suggests, as a new revision",
		Details: "Whoever wrote the suggestion, and whoever applies it, then count among the Place's authors."}
	PlaceApproveOp = Op[PlaceApprove, Approval]{Name: "place approve", Needs: access.Approve,
		Summary: "Approve a Place's change, until it differs"}
	PlaceRequestChangesOp = Op[PlaceRequestChanges, Comment]{Name: "place request-changes", Needs: access.Write,
		Summary: "Ask for changes to a Place",
		Details: "A human's request keeps the Place from landing until they approve or promote it, or a maintainer dismisses the request."}
	PlaceDismissOp = Op[PlaceDismiss, Place]{Name: "place dismiss", Needs: access.Maintain,
		Summary: "Set aside a reviewer's request for changes"}
	PlaceCheckOp = Op[PlaceCheck, []Check]{Name: "place check", Needs: access.Write, Waits: true,
		Summary: "Run the policy's checks on a Place's merge result, without landing it",
		Details: "A failed check is an answer, not an error: the exit status is 0, and its state is failed."}
	PlaceConflictsOp = Op[PlaceConflicts, []Conflict]{Name: "place conflicts", Needs: access.Read,
		Summary: "List the target and open Places that a Place would conflict with"}
	InboxOp = Op[Inbox, []InboxItem]{Name: "inbox", Needs: access.Identify,
		Summary: "List held pushes, runs' questions and open Places, by whose turn it is"}
)

// Comment is a remark on a Place, on one of its lines, or on a task.
type Comment struct {
	ID     string    `json:"id"`
	Author string    `json:"author"`
	Agent  bool      `json:"agent,omitempty"` // an agent or a run wrote it
	Run    string    `json:"run,omitempty"`
	Time   time.Time `json:"time"`
	Text   string    `json:"text"`
	// Kind is comment, or approve or request-changes for the text that came with one of those.
	Kind     string `json:"kind"`
	Revision int    `json:"revision,omitempty"` // that it was written on
	// ReplyTo is the first comment of its thread, whose position and resolution a reply shares.
	ReplyTo string `json:"reply_to,omitempty"`

	// Path and Line are where the line is now. If it has since been changed or removed, the comment
	// is Outdated, and they are where it was in Revision.
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`  // 0 for a whole file
	Side     string `json:"side,omitempty"`  // new for the head, old for the base
	Quote    string `json:"quote,omitempty"` // the line's text
	Outdated bool   `json:"outdated,omitempty"`

	Pending bool `json:"pending,omitempty"` // only its author sees it, until they submit their review

	Resolved   bool   `json:"resolved"`
	ResolvedBy string `json:"resolved_by,omitempty"`

	Suggestion *Suggestion `json:"suggestion,omitempty"`
}

// Suggestion is the change that a comment's fenced block with the language "suggestion" proposes.
type Suggestion struct {
	Old       []string `json:"old"` // the lines that it replaces, each cut to 500 bytes
	New       []string `json:"new"`
	Remark    string   `json:"remark"`               // the rest of the comment
	Fits      bool     `json:"fits"`                 // the latest revision still has the old lines
	AppliedIn int      `json:"applied_in,omitempty"` // a revision
}

// Approval is a human's consent to one revision, and to later ones that make the same change.
type Approval struct {
	Author   string    `json:"author"`
	Revision int       `json:"revision"`
	Head     string    `json:"head"`
	Time     time.Time `json:"time"`
	Counts   bool      `json:"counts"` // towards the policy's approvals: that of someone who worked on the Place does not
}

// ChangeRequest is a reviewer's objection. Its text is among the comments.
type ChangeRequest struct {
	Author   string    `json:"author"`
	Revision int       `json:"revision"`
	Time     time.Time `json:"time"`
	Answered bool      `json:"answered"` // the change has since been revised
	Blocks   bool      `json:"blocks"`   // it is a human's, answered or not
}

// Check is one of the policy's checks, as it stands for a Place's head.
type Check struct {
	Name     string    `json:"name"`
	Run      string    `json:"run"`
	State    string    `json:"state"` // pending, waiting, running, passed, failed or skipped
	ExitCode int       `json:"exit_code"`
	Reason   string    `json:"reason,omitempty"` // why it failed, in words
	Output   string    `json:"output,omitempty"` // masked, and only its end if it was long
	Seconds  float64   `json:"seconds,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Tree     string    `json:"tree,omitempty"`   // the merge result that it ran on
	Reused   bool      `json:"reused,omitempty"` // from an earlier run on the same tree
	Stale    bool      `json:"stale,omitempty"`  // the trunk has moved, so promotion runs it again
	Images   []Image   `json:"images,omitempty"`

	// Only a check that is reported from outside has these.
	Reporter string `json:"reporter,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Ref      string `json:"ref,omitempty"` // while it waits
	URL      string `json:"url,omitempty"`
}

// Obstacle is one reason why a Place cannot land, and the step that clears it.
type Obstacle struct {
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// Conflict is the trunk or an open Place, and the paths at which a Place would conflict with it.
type Conflict struct {
	Place string   `json:"place"` // the branch's name
	Trunk bool     `json:"trunk,omitempty"`
	Owner string   `json:"owner,omitempty"`
	Paths []string `json:"paths"`
}

// InboxItem is a held push, a run's question or an open Place.
type InboxItem struct {
	// Turn is held, ready (to land), waiting (for the caller) or other. The inbox is in that order.
	Turn    string    `json:"turn"`
	Why     string    `json:"why"`  // a few words, such as "needs 1 more approval"
	Kind    string    `json:"kind"` // push, question or place
	Repo    string    `json:"repo"`
	ID      string    `json:"id"`
	Name    string    `json:"name"` // of the Place, or of the push's refs
	Title   string    `json:"title"`
	Target  string    `json:"target,omitempty"` // of a Place
	Owner   string    `json:"owner"`
	Head    string    `json:"head,omitempty"`
	Updated time.Time `json:"updated"`
	Size
	CheckState string   `json:"check_state"`
	Risks      []string `json:"risks"` // kinds of risky edit, or the rules that hold a push
	Queued     bool     `json:"queued"`
	MayDecide  bool     `json:"may_decide"` // the caller maintains the repository

	// Run is the one that asks, or the Place's current or latest. Activity is that run's.
	Run      string `json:"run,omitempty"`
	Activity string `json:"activity,omitempty"`
	Question string `json:"question,omitempty"`
}

// Inbox is the input of `inbox`.
type Inbox struct {
	Repo   string `json:"repo" flag:"repo" value:"REPO" help:"only this repository"`
	Limit  int    `json:"limit" flag:"limit" value:"N" default:"50" help:"list at most this many"`
	Offset int    `json:"offset" flag:"offset" value:"N" help:"leave out this many from the start"`
}

// PlaceComment is the input of `place comment`.
type PlaceComment struct {
	InPlace
	Text     string `json:"text" arg:"TEXT" words:"true" help:"Markdown"`
	Path     string `json:"path" flag:"path" value:"PATH" help:"the file that it is about"`
	Line     int    `json:"line" flag:"line" value:"N" help:"the line of that file, from 1"`
	Side     string `json:"side" flag:"side" value:"SIDE" enum:"new,old" help:"count lines in the head (the default) or in the base"`
	Revision string `json:"revision" flag:"revision" value:"REVISION" help:"the revision that you read, by number or head; the latest by default"`
	ReplyTo  string `json:"reply_to" flag:"reply-to" value:"ID" help:"the comment that it answers"`
	Pending  bool   `json:"pending" flag:"pending" help:"keep it to yourself until place submit, approve or request-changes"`
}

// OnlyComments tells the guard that a run which may only comment on a Place may do this.
func (PlaceComment) OnlyComments() {}

// PlaceResolve is the input of `place resolve`.
type PlaceResolve struct {
	InPlace
	Comment string `json:"comment" arg:"COMMENT" help:"the ID of any comment in the thread"`
	Undo    bool   `json:"undo" flag:"undo" help:"open the thread again"`
}

// PlaceApply is the input of `place apply`.
type PlaceApply struct {
	InPlace
	Comment string `json:"comment" arg:"COMMENT" help:"the ID of the comment that has the suggestion"`
}

// PlaceApprove is the input of `place approve`.
type PlaceApprove struct {
	InPlace
	Text string `json:"text" arg:"TEXT" optional:"true" words:"true" help:"a comment to go with it"`
	Head string `json:"head" flag:"head" value:"COMMIT" help:"refuse unless this is still its head"`
}

// PlaceRequestChanges is the input of `place request-changes`.
type PlaceRequestChanges struct {
	InPlace
	Text string `json:"text" arg:"TEXT" words:"true" help:"what must change"`
	Head string `json:"head" flag:"head" value:"COMMIT" help:"refuse unless this is still its head"`
}

// PlaceDismiss is the input of `place dismiss`.
type PlaceDismiss struct {
	InPlace
	Reviewer string `json:"reviewer" arg:"REVIEWER" help:"whose request for changes to set aside"`
}

// PlaceCheck is the input of `place check`.
type PlaceCheck struct {
	InPlace
	Again  bool `json:"again" flag:"again" help:"run checks that have failed on this very tree once more"`
	NoWait bool `json:"no_wait" flag:"no-wait" help:"return at once; place show has the results later"`
}

// PlaceConflicts is the input of `place conflicts`.
type PlaceConflicts struct {
	InPlace
	Page
}
