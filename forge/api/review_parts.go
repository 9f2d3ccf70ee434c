package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations that edit a Place, and those on pending comments.
var (
	PlaceEditOp = Op[PlaceEdit, Place]{Name: "place edit", Needs: access.Revise,
		Summary: "Change a Place's title, description, target, owner or reviewers, or make it a draft"}
	PlaceSubmitOp = Op[InReview, []Comment]{Name: "place submit", Needs: access.Write,
		Summary: "Publish your pending comments, as one review",
		Details: "`place approve` and `place request-changes` publish them too."}
	PlacePendingOp = Op[InReview, []Comment]{Name: "place pending", Needs: access.Write,
		Summary: "List your pending comments on a Place"}
	PlaceWithdrawOp = Op[PlaceWithdraw, Comment]{Name: "place withdraw", Needs: access.Write,
		Summary: "Delete one of your pending comments"}
)

// PlaceEdit is the input of `place edit`.
type PlaceEdit struct {
	InPlace
	Title           string   `json:"title" flag:"title" value:"TEXT" words:"true" help:"what it is for"`
	Description     string   `json:"description" flag:"description" value:"TEXT" words:"true" help:"what it changes and why, in Markdown"`
	NoDescription   bool     `json:"no_description" flag:"no-description" help:"remove the description"`
	Target          string   `json:"target" flag:"target" value:"BRANCH" help:"the protected branch that it lands on, or the Place that it is stacked on"`
	Draft           bool     `json:"draft" flag:"draft" help:"keep it from landing"`
	Ready           bool     `json:"ready" flag:"ready" help:"end the draft"`
	Owner           string   `json:"owner" flag:"owner" value:"ACTOR" help:"hand it over to another writer"`
	Reviewers       []string `json:"reviewers" flag:"reviewer" value:"ACTOR" help:"ask this writer for a review, or for another"`
	RemoveReviewers []string `json:"remove_reviewers" flag:"remove-reviewer" value:"ACTOR" help:"withdraw such a request"`
}

// InReview names a Place on which the caller has pending comments.
type InReview struct{ InPlace }

// OnlyComments is as for [PlaceComment].
func (InReview) OnlyComments() {}

// OnlyComments is as for [PlaceComment].
func (PlaceWithdraw) OnlyComments() {}

// PlaceWithdraw is the input of `place withdraw`.
type PlaceWithdraw struct {
	InPlace
	Comment string `json:"comment" arg:"COMMENT" help:"its ID, as place pending shows it"`
}

// Moment is one line of a Place's timeline.
type Moment struct {
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Actor    string    `json:"actor"`
	Run      string    `json:"run,omitempty"`
	Revision int       `json:"revision"`
	Text     string    `json:"text"`             // what the actor did, in words that follow their name
	Thread   string    `json:"thread,omitempty"` // the first comment of the thread that it concerns
}
