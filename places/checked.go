package places

import (
	"fmt"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
)

// Checked is the latest checks of a Place's head. The operation that recorded them has the end of their output.
type Checked struct {
	Trunk   object.ID `json:"trunk"`            // the tip of the target
	Target  string    `json:"target,omitempty"` // empty in older records, which are all of the trunk
	Tree    object.ID `json:"tree"`             // the merge result
	Results []Result  `json:"results"`
}

// Passed reports whether every check passed or was skipped.
func (c Checked) Passed() bool {
	return !slices.ContainsFunc(c.Results, func(r Result) bool { return !r.Passed() })
}

// Failure returns the first check that ran and failed, or nil.
func (c Checked) Failure() *Result {
	for i, r := range c.Results {
		if !r.Passed() && !r.NotRun {
			return &c.Results[i]
		}
	}
	return nil
}

// Result is how one check ended on one tree.
type Result struct {
	Name     string    `json:"name"`
	Key      string    `json:"key"` // a digest of the check as the policy stated it
	ExitCode int       `json:"exit_code"`
	Stopped  string    `json:"stopped,omitempty"` // the limit that it hit, who reported its failure, or why it could not be run
	NotRun   bool      `json:"not_run,omitempty"` // which says nothing of the tree, so it is never reused
	Skipped  bool      `json:"skipped,omitempty"` // the change touches none of its paths
	Output   string    `json:"output,omitempty"`  // its end, or a reporter's summary
	Log      string    `json:"log,omitempty"`     // names the whole output, on the forge that ran it
	Seconds  float64   `json:"seconds"`
	Time     time.Time `json:"time"`
	Reused   bool      `json:"reused,omitempty"`
	Images   []Image   `json:"images,omitempty"` // that it ran in, and beside
	Outage   bool      `json:"outage,omitempty"` // it was not run only because a registry was unavailable, so it is still to come
	// NoSecrets says that it was given none of its secrets, since it had a peer's work.
	NoSecrets bool `json:"no_secrets,omitempty"`

	// Only a report from outside has these.
	Commit object.ID `json:"commit,omitzero"`
	URL    string    `json:"url,omitempty"`
}

// Image is what the name of an image in the policy stood for at one moment.
type Image struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

// Passed reports whether the check ran to its end and succeeded, or was skipped.
func (r Result) Passed() bool { return r.ExitCode == 0 && r.Stopped == "" }

// Reason says why a check failed.
func (r Result) Reason() string {
	switch {
	case r.NotRun:
		return "it could not be run: " + r.Stopped
	case r.Stopped != "":
		return r.Stopped
	case r.ExitCode != 0:
		return fmt.Sprint("exit status ", r.ExitCode)
	}
	return ""
}
