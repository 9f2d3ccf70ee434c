package api

import "time"

// Place is a branch with an owner.
type Place struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Title    string    `json:"title"`
	Owner    string    `json:"owner"`
	State    string    `json:"state"`
	Head     string    `json:"head"`
	Base     string    `json:"base"`
	Revision int       `json:"revision"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	ClosedBy string    `json:"closed_by,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Commit   string    `json:"commit,omitempty"` // that promoted it
}

// PlaceDetail is the output of `place show`.
type PlaceDetail struct {
	Place
	Revisions []Revision `json:"revisions"`
	Comments  []Comment  `json:"comments"`
	Approvals []Approval `json:"approvals"`
	Checks    []Check    `json:"checks"`
	Blockers  []string   `json:"blockers"`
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

// Comment is a remark on a Place.
type Comment struct {
	Author string `json:"author"`
	Text   string `json:"text"`
}

// Approval is a human's consent to one revision.
type Approval struct {
	Author   string `json:"author"`
	Revision int    `json:"revision"`
}

// Check is one of the policy's checks.
type Check struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

// PlaceCreate is the input of `place create`.
type PlaceCreate struct {
	InRepo
	Place string `json:"place" arg:"PLACE" help:"the new branch's name"`
	From  string `json:"from" flag:"from" value:"REV" help:"start from this branch, tag or commit, not from the trunk"`
	Owner string `json:"owner" flag:"owner" value:"ACTOR" help:"give it to your own agent or, as a maintainer, to anyone"`
	Title string `json:"title" flag:"title" value:"TEXT" words:"true" help:"what it is for"`
}

// PlaceList is the input of `place list`.
type PlaceList struct {
	InRepo
	State string `json:"state" flag:"state" value:"STATE" default:"open" enum:"open,promoted,discarded,all" help:"which Places"`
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
	Strategy string `json:"strategy" flag:"strategy" value:"HOW" default:"merge" enum:"merge,squash" help:"keep its commits, or make one of them"`
	Head     string `json:"head" flag:"head" value:"COMMIT" help:"refuse unless this is still its head"`
	Release  bool   `json:"release" flag:"release" help:"consent to changes that the policy has come to hold since they were pushed"`
}

// PlaceDiscard is the input of `place discard`.
type PlaceDiscard struct {
	InPlace
	Reason string `json:"reason" flag:"reason" value:"TEXT" words:"true" help:"why, for whoever tries next"`
}
