package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on previews.
var (
	PlacePreviewOp = Op[PlacePreview, PreviewLink]{Name: "place preview", Needs: access.Read,
		Summary: "Print a one-time link that signs a browser in to a Place's app",
		Details: "The link works once, within ten minutes, and for that preview alone. A peer's Place has a preview only once a maintainer has run this for its head."}
	PreviewShowOp = Op[InPlace, Preview]{Name: "preview show", Needs: access.Read,
		Summary: "Show whether a Place's app is awake, and the end of its log"}
)

// PlacePreview is the input of `place preview`.
type PlacePreview struct {
	InPlace
	Head string `json:"head" flag:"head" value:"COMMIT" help:"refuse unless this is the Place's head"`
}

// PreviewLink signs a browser in to one preview.
type PreviewLink struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

// The states of a [Preview].
const (
	PreviewNone     = "none"
	PreviewUnasked  = "unasked" // the Place is a peer's, and no maintainer has asked for this head
	PreviewAsleep   = "asleep"
	PreviewStarting = "starting"
	PreviewAwake    = "awake"
	PreviewFailed   = "failed"
)

// Preview is how a Place's app is doing.
type Preview struct {
	State  string `json:"state"` // none, unasked, asleep, starting, awake or failed
	Head   string `json:"head"`
	Reason string `json:"reason"` // why there is none, or why it failed
	Log    string `json:"log"`    // only for those who are signed in
}
