package places

import (
	"context"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// NoticesRef is the chain of all notices.
	NoticesRef    = refs.Hidden + "notices"
	noticeVersion = 1
)

// The kinds of notice, and of the ledger entries that carry them.
const (
	KindHeld       = "push-held"
	KindConflicted = "place-conflicted"
)

// Notice is something that needs attention although it moves no ref. Being in the ledger makes it an event.
type Notice struct {
	Version  int        `json:"version"`
	Repo     object.ID  `json:"repo"`
	Previous object.ID  `json:"previous,omitzero"`
	Kind     string     `json:"kind"`
	Time     time.Time  `json:"time"`
	Pusher   refs.Actor `json:"pusher"`

	// A held push has these. What it holds stays out of the repository.
	Push  string   `json:"push,omitempty"`
	Rules []string `json:"rules,omitempty"`

	// A conflict has these.
	PlaceID string    `json:"place_id,omitempty"`
	Place   string    `json:"place,omitempty"`
	Owner   string    `json:"owner,omitempty"`
	Title   string    `json:"title,omitempty"`
	Task    string    `json:"task,omitempty"`
	Head    object.ID `json:"head,omitzero"`
	Target  string    `json:"target,omitempty"`
	Paths   []string  `json:"paths,omitempty"`
}

// MapNames implements [refs.NameMapper].
func (n *Notice) MapNames(t refs.NameMap) {
	if n.Pusher = t.Actor(n.Pusher); n.Place != "" {
		n.Place, n.Owner = t.Place(n.Place), t.Name(n.Owner)
	}
}

// ReadNotice decodes one link of [NoticesRef].
func ReadNotice(src object.Source, id object.ID) (n Notice, err error) {
	err = refs.ReadRecord(src, id, noticeVersion, &n)
	return n, err
}

// Notices writes a repository's notices. It is safe for concurrent use.
type Notices struct {
	repo  *refs.Repo
	jail  *jailer.Jailer
	forge refs.Signer
	mu    sync.Mutex
}

// Add records a notice, unless the same push or head has had one since a time. A follower leaves that to its home.
func (all *Notices) Add(ctx context.Context, n Notice, since time.Time) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	at := all.repo.Snapshot()
	if at.Follows() {
		return nil
	}
	for id := at.Get(NoticesRef); !id.IsZero(); {
		earlier, err := ReadNotice(all.repo, id)
		if all.repo.NoteDamage(NoticesRef, err) != nil {
			break // a second notice is better than none
		}
		if err != nil || earlier.Push == n.Push && earlier.PlaceID == n.PlaceID && earlier.Head == n.Head {
			return err
		}
		if id = earlier.Previous; earlier.Time.Before(since) {
			break
		}
	}
	n.Version, n.Repo, n.Previous, n.Time = noticeVersion, at.RepoID(), at.Get(NoticesRef), time.Now().UTC()
	message, err := refs.RecordMessage("Notice: "+n.Kind, n)
	if err != nil {
		return err
	}
	objects := all.repo.NewQuarantine()
	defer objects.Close()
	tip, err := objects.PutCommit(all.forge, object.Commit{Tree: object.EmptyTree, Parents: []object.ID{n.Previous}, Message: message})
	if err != nil {
		return err
	}
	updates := []refs.Update{{Ref: NoticesRef, Old: n.Previous, New: tip}}
	_, err = all.jail.Admit(ctx, refs.Transaction{Kind: n.Kind, Actor: identity.Forge(all.forge).Actor, Objects: objects, Updates: updates})
	return err
}

// noteHeld cannot fail the push, which is held and in the inbox all the same.
func noteHeld(ctx context.Context, s *Store, held jailer.Record) {
	n := Notice{Kind: KindHeld, Pusher: held.Actor, Push: held.ID}
	for _, finding := range held.Findings {
		n.Rules = with(n.Rules, finding.Rule)
	}
	if err := s.Notices.Add(context.WithoutCancel(ctx), n, held.Time); err != nil && s.Log != nil {
		s.Log.Error("a held push has no event", "push", held.ID, "error", err)
	}
}
