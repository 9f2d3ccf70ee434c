// Package record is the stored form of memory: one chain of signed commits, each with an empty tree and JSON in its message.
//
// The chain only grows. Accepting and forgetting are further records, and trust is never stored:
// it follows from these records and those of the Places.
package record

import (
	"regexp"
	"time"

	"github.com/bailey-forge/bailey/memory/internal/anchor"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Ref holds the chain.
const Ref = refs.Hidden + "memory/episodes"

const version = 1

// Kind says what a record is.
type Kind string

// A note is an actor's episode, and the next four are the forge's own. The last two are decisions on episodes.
const (
	Note      Kind = "note"
	Run       Kind = "run"
	Promotion Kind = "promotion"
	Discard   Kind = "discard"
	Review    Kind = "review"
	Accept    Kind = "accept"
	Forget    Kind = "forget"
)

// InOwnWords reports whether an episode's text is an actor's, and not the forge's account of an event.
func (k Kind) InOwnWords() bool { return k == Note || k == Review }

// Teaches reports whether an episode says more than that something happened.
func (k Kind) Teaches() bool { return k.InOwnWords() || k == Discard }

// Record is one link of the chain.
type Record struct {
	Version int        `json:"version"`
	Repo    object.ID  `json:"repo"`
	Kind    Kind       `json:"kind"`
	ID      string     `json:"id,omitempty"`
	Time    time.Time  `json:"time"`  // for the forge's own episodes, that of the event
	Actor   refs.Actor `json:"actor"` // likewise, who brought it about
	// Vouched says that a human maintainer wrote it in person, outside any Place.
	Vouched bool `json:"vouched,omitempty"`

	Text       string     `json:"text,omitempty"`
	Place      string     `json:"place,omitempty"` // its ID
	Thread     string     `json:"thread,omitempty"`
	Supersedes string     `json:"supersedes,omitempty"`
	Citations  []Citation `json:"citations,omitempty"`
	Reason     string     `json:"reason,omitempty"` // of a discard

	Episodes []string `json:"episodes,omitempty"` // that are accepted or forgotten
}

// Citation is a file or some of its lines, as they were.
type Citation struct {
	Path   string    `json:"path"`
	Commit object.ID `json:"commit,omitzero"` // that the writer was looking at
	anchor.Anchor
}

// Read is the only place where a record is decoded.
func Read(src object.Source, id object.ID) (r Record, err error) {
	err = refs.ReadRecord(src, id, version, &r)
	return r, err
}

// MapNames implements [refs.NameMapper].
func (r *Record) MapNames(t refs.NameMap) { r.Actor = t.Actor(r.Actor) }

// Put signs a record as the link after previous.
func (r Record) Put(objects *refs.Quarantine, by refs.Signer, repo, previous object.ID) (object.ID, error) {
	r.Version, r.Repo = version, repo
	subject := "Memory: " + string(r.Kind)
	if r.ID != "" {
		subject += " " + r.ID
	}
	message, err := refs.RecordMessage(subject, r)
	if err != nil {
		return object.ID{}, err
	}
	return objects.PutCommit(by, object.Commit{Tree: object.EmptyTree, Parents: []object.ID{previous}, Message: message})
}

// Author is who wrote an episode's text.
func (r Record) Author() string {
	if !r.Kind.InOwnWords() {
		return "bailey"
	}
	return r.Actor.Name
}

var attempt = regexp.MustCompile("^\\S+ (?:ran `|tried \")(.*?)[`\"] in the Place ")

// Attempt is what the run or the Place that the forge wrote an episode about set out to do.
func (r Record) Attempt() string {
	if match := attempt.FindStringSubmatch(r.Text); match != nil && !r.Kind.InOwnWords() {
		return match[1]
	}
	return ""
}

// Searchable is an episode's text, and the paths that it cites.
func (r Record) Searchable() string {
	text := r.Text
	for _, c := range r.Citations {
		text += "\n" + c.Path
	}
	return text
}
