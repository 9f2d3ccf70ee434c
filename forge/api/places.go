package api

import (
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
)

// The operations on Places.
var (
	PlaceCreateOp = Op[PlaceCreate, Place]{Name: "place create", Needs: access.Write,
		Summary: "Open a Place without pushing"}
	PlaceListOp = Op[PlaceList, []Place]{Name: "place list", Needs: access.Read,
		Summary: "List Places"}
	PlaceShowOp = Op[InPlace, PlaceDetail]{Name: "place show", Needs: access.Read,
		Summary: "Show a Place, its review, its checks and what blocks it"}
	PlaceDiffOp = Op[PlaceDiff, Patch]{Name: "place diff", Needs: access.Read,
		Summary: "Print a Place's change as a patch"}
	PlacePromoteOp = Op[PlacePromote, Place]{Name: "place promote", Needs: access.Maintain, Waits: true,
		Summary: "Land a Place on its target",
		Details: "If the policy has checks, the Place waits its turn in the queue, and they run on the merge result.\n" +
			"It stays queued if you hang up; `place dequeue` takes it out. The top of a stack lands with the Places beneath it."}
	PlaceUpdateOp = Op[InPlace, Place]{Name: "place update", Needs: access.Revise,
		Summary: "Rebase a Place onto its target, as a new revision"}
	PlaceBackportOp = Op[PlaceBackport, PlaceDetail]{Name: "place backport", Needs: access.Write,
		Summary: "Open a Place that makes a promoted Place's change on another protected branch"}
	PlaceRevertOp = Op[InPlace, PlaceDetail]{Name: "place revert", Needs: access.Write,
		Summary: "Open a Place that undoes a promoted Place"}
	PlaceDequeueOp = Op[InPlace, Place]{Name: "place dequeue", Needs: access.Maintain,
		Summary: "Take a Place out of the promotion queue"}
	PlaceDiscardOp = Op[PlaceDiscard, Place]{Name: "place discard", Needs: access.Revise,
		Summary: "Close a Place without landing it"}
	PlaceRestoreOp = Op[InPlace, Place]{Name: "place restore", Needs: access.Revise,
		Summary: "Open a discarded Place again"}
)

// Place is a branch with an owner.
type Place struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Title    string    `json:"title"`
	Owner    string    `json:"owner"`
	State    string    `json:"state"`
	Target   string    `json:"target"` // the protected branch that it lands on, or the Place that it is stacked on
	Head     string    `json:"head"`
	Base     string    `json:"base"`
	Revision int       `json:"revision"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	ClosedBy string    `json:"closed_by,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Commit   string    `json:"commit,omitempty"` // that promoted it
	Task     string    `json:"task,omitempty"`   // that its promotion closes
	// LandsOn is the protected branch beneath a stacked Place. Other Places leave it out, since it is their Target.
	LandsOn string `json:"lands_on,omitempty"`
	// Unattended says that auto_paths promoted it.
	Unattended bool `json:"unattended,omitempty"`
	Draft      bool `json:"draft"`  // which cannot land
	Queued     bool `json:"queued"` // for promotion
	// CheckState sums up the latest checks of an open Place's head: none, pending, waiting, running, passed or failed.
	CheckState   string   `json:"check_state"`
	FailedChecks []string `json:"failed_checks"`
	// Behind counts the commits of its protected branch that an open Place lacks. Only `place list --behind` has it.
	Behind *int `json:"behind,omitempty"`
}

// PlaceDetail is the output of `place show`.
type PlaceDetail struct {
	Place
	Size
	Description      string   `json:"description"`       // in Markdown
	Reviewers        []string `json:"reviewers"`         // who have been asked for a review
	AwaitedReviewers []string `json:"awaited_reviewers"` // those of them who have not given it yet
	Contributors     []string `json:"contributors"`      // who count as its authors
	Timeline         []Moment `json:"timeline"`          // oldest first

	Risks     []string   `json:"risks"`     // kinds of risky edit, gravest first
	Revisions []Revision `json:"revisions"` // newest first
	Comments  []Comment  `json:"comments"`  // oldest first, replies included
	// Approvals stand now. Lapsed ones were given to a change that the Place no longer holds.
	Approvals       []Approval `json:"approvals"`
	LapsedApprovals []Approval `json:"lapsed_approvals"`
	ApprovalsNeeded int        `json:"approvals_needed"` // by the policy, in all
	// ChangeRequests have not been withdrawn by their author's approval, or dismissed.
	ChangeRequests []ChangeRequest `json:"change_requests"`
	Checks         []Check         `json:"checks"`
	// Findings are what the trunk's policy would now say of it. Each is also among the Blockers.
	Findings []jailer.Finding `json:"findings"`
	// Blockers is empty only if `place promote` would land it, once any checks yet to run have passed.
	// Each is a cause and, on its last line, the step that clears it.
	Blockers []string `json:"blockers"`
	// Obstacles are the Blockers in parts, without the output that they quote from a check.
	Obstacles     []Obstacle `json:"obstacles"`
	QueuePosition int        `json:"queue_position,omitempty"` // from 1
	QueuedBy      string     `json:"queued_by,omitempty"`
	LeftQueue     string     `json:"left_queue,omitempty"` // why this head last left the queue without landing
	// StoppedPushes to its branch are held, or were discarded after that and not yet followed by another. Newest first.
	StoppedPushes []Push `json:"stopped_pushes,omitempty"`
}

// WhyItLeft is LeftQueue, but only its first line and the Places that were ahead beside Blockers, which have the details and the next step as they are now.
func (p PlaceDetail) WhyItLeft() string {
	if len(p.Blockers) == 0 {
		return p.LeftQueue
	}
	first, rest, _ := strings.Cut(p.LeftQueue, "\n")
	if last := rest[strings.LastIndex(rest, "\n")+1:]; strings.HasPrefix(last, places.AheadPrefix) {
		return first + "\n" + last
	}
	return first
}

// Size is how much a Place changes.
type Size struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Deleted int `json:"deleted"`
}

// Revision is one head that a Place has had.
type Revision struct {
	Number int       `json:"number"`
	Head   string    `json:"head"`
	Base   string    `json:"base"`
	Actor  string    `json:"actor"`
	Run    string    `json:"run,omitempty"`
	Push   string    `json:"push,omitempty"`
	Time   time.Time `json:"time"`
}

// PlaceCreate is the input of `place create`.
type PlaceCreate struct {
	InRepo
	Place  string `json:"place" arg:"PLACE" help:"the new branch's name"`
	From   string `json:"from" flag:"from" value:"REV" help:"start from this branch, tag or commit, not from its target"`
	Target string `json:"target" flag:"target" value:"BRANCH" help:"the protected branch that it lands on, or an open Place to stack it on; the trunk by default"`
	Owner  string `json:"owner" flag:"owner" value:"ACTOR" help:"give it to your own agent or, as a maintainer, to anyone"`
	Title  string `json:"title" flag:"title" value:"TEXT" words:"true" help:"what it is for"`
	Task   string `json:"task" flag:"task" value:"ID" help:"the task that its promotion closes"`
}

// PlaceList is the input of `place list`.
type PlaceList struct {
	InRepo
	State    string `json:"state" flag:"state" value:"STATE" default:"open" enum:"open,promoted,discarded,all" help:"which Places"`
	Checks   string `json:"checks" flag:"checks" value:"STATE" enum:"none,pending,waiting,running,passed,failed" help:"only open Places whose checks stand so"`
	Match    string `json:"match" flag:"match" value:"TEXT" help:"only those whose name or title has this, in any letter case"`
	Owner    string `json:"owner" flag:"owner" value:"ACTOR" help:"only those that this actor owns"`
	Reviewer string `json:"reviewer" flag:"reviewer" value:"ACTOR" help:"only those that this actor has reviewed, or was asked to"`
	Target   string `json:"target" flag:"target" value:"BRANCH" help:"only those that land on this branch, or are stacked on this Place"`
	Behind   bool   `json:"behind" flag:"behind" help:"with --json, count the commits that each open Place lacks of the branch that it lands on"`
	Page
}

// PlaceDiff is the input of `place diff`.
type PlaceDiff struct {
	InPlace
	Since string `json:"since" flag:"since" value:"REVISION" help:"start from an earlier revision, by number or head"`
}

// PlacePromote is the input of `place promote`.
type PlacePromote struct {
	InPlace
	Strategy   string   `json:"strategy" flag:"strategy" value:"HOW" default:"merge" enum:"merge,squash,rebase" help:"keep its commits, make one of them, or copy each onto the target"`
	Message    string   `json:"message" flag:"message" value:"TEXT" words:"true" help:"the commit's message, in place of the one that the forge would write"`
	Head       string   `json:"head" flag:"head" value:"COMMIT" help:"refuse unless this is still its head"`
	Release    bool     `json:"release" flag:"release" help:"consent to changes that the policy has come to hold since they were pushed"`
	NoWait     bool     `json:"no_wait" flag:"no-wait" help:"if checks must run first, return as soon as it is queued"`
	Episodes   []string `json:"episodes" flag:"episode" value:"ID" help:"trust only these of its episodes, not all of them"`
	NoEpisodes bool     `json:"no_episodes" flag:"no-episodes" help:"trust none of its episodes"`
}

// PlaceBackport is the input of `place backport`.
type PlaceBackport struct {
	InPlace
	Branch string `json:"branch" arg:"BRANCH" help:"the protected branch that gets the change"`
}

// PlaceDiscard is the input of `place discard`.
type PlaceDiscard struct {
	InPlace
	Reason string `json:"reason" flag:"reason" value:"TEXT" words:"true" help:"why, for whoever tries next"`
	Head   string `json:"head" flag:"head" value:"COMMIT" help:"refuse unless this is still its head"`
}
