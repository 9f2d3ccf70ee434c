package memory

import (
	"context"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxTextBytes   = 64 << 10
	maxThreadBytes = 200
	maxAttempts    = 20
	recordsPerPack = 10_000 // that an import holds in memory as signed commits
	ledgerKind     = "memory"
	placesPrefix   = refs.Hidden + "places/"
)

// Draft is an episode to write.
type Draft struct {
	Text, Thread string
	Place        string // its name or ID
	Supersedes   string
	Cite         []string // PATH, PATH:LINE or PATH:FROM-TO
	// Files reads the cited files, for a writer who is not looking at the Place's head or the trunk.
	Files func(path string) ([]byte, error)
	// ID and Time are set only for an episode that may come again, from a run or another forge. It is not written twice.
	ID   string
	Time time.Time
}

// Add writes an episode, and returns its ID.
func (m *Store) Add(ctx context.Context, by identity.Principal, d Draft) (string, error) {
	r, refusal := note(by, d)
	if refusal != nil {
		return "", refusal
	}
	if d.Supersedes != "" {
		err := m.query(ctx, graph.Records, func(x *index.Index) error {
			old, err := find(x, d.Supersedes)
			r.Supersedes = old.ID
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return r.ID, m.append(ctx, by.Signer, func() (entry, error) {
		if written, err := m.isWritten(ctx, d.ID); written || err != nil {
			return entry{}, err
		}
		e, head, err := m.entryIn(ctx, by, d.Place, []record.Record{r})
		if err != nil {
			return e, err
		}
		e.scan("episode", r.Text)
		e.scan("thread's name", r.Thread)
		e.records[0].Citations, err = m.cite(d, head)
		for _, c := range e.records[0].Citations {
			e.scan("cited path", c.Path)
			e.scan("cited text", c.Text)
		}
		return e, err
	})
}

func (m *Store) isWritten(ctx context.Context, id string) (found bool, err error) {
	if id != "" {
		err = m.indexer.withRecords(ctx, func(x *index.Index) error {
			found = x.Graph.Written(id)
			return nil
		})
	}
	return found, err
}

func note(by identity.Principal, d Draft) (record.Record, *fault.Error) {
	r := record.Record{Kind: record.Note, ID: d.ID, Time: d.Time, Actor: by.Actor,
		Text: strings.TrimSpace(strings.ReplaceAll(d.Text, "\r\n", "\n")), Thread: strings.TrimSpace(d.Thread)}
	if r.ID == "" {
		r.ID = refs.NewID()
	}
	switch {
	case r.Text == "":
		return r, fault.New(fault.Invalid, "the episode's text is empty").Hint("say what was learned, in a sentence or a few")
	case len(r.Text) > maxTextBytes:
		return r, fault.New(fault.Limit, "the episode is too large: %d bytes, and the limit is %d", len(r.Text), maxTextBytes).
			Hint("shorten it, or split it into the episodes of one thread")
	case len(r.Thread) > maxThreadBytes:
		return r, fault.New(fault.Limit, "the thread's name is longer than the limit of %d bytes", maxThreadBytes).Hint("shorten it")
	case !utf8.ValidString(r.Text) || !utf8.ValidString(r.Thread) || strings.Contains(r.Text+r.Thread, "\x00"):
		return r, fault.New(fault.Invalid, "the episode is not UTF-8 text").Hint("save it as UTF-8, without NUL characters")
	}
	return r, nil
}

// entryIn puts notes in a Place, or in none, and also returns the commit that their writer is looking at.
func (m *Store) entryIn(ctx context.Context, by identity.Principal, place string, notes []record.Record) (e entry, head object.ID, err error) {
	at := m.config.Repo.Snapshot()
	e = entry{actor: by.Actor, records: notes}
	p := places.Place{Head: at.TrunkTip()}
	if place != "" {
		if p, err = m.writablePlace(ctx, by, place); err != nil {
			return e, head, err
		}
		e.assume(at, placesPrefix+p.ID)
	}
	for i := range notes {
		notes[i].Place, notes[i].Vouched = p.ID, p.ID == "" && by.Maintainer && by.Human() && refs.PeerOf(by.Name) == ""
	}
	return e, p.Head, nil
}

func (m *Store) writablePlace(ctx context.Context, by identity.Principal, name string) (places.Place, error) {
	p, err := m.config.Places.Find(name)
	if err != nil {
		return p, err
	}
	if allowed, err := by.MayRevise(ctx, p.Name, p.Owner); err != nil {
		return p, err
	} else if !allowed {
		return p, fault.New(fault.Denied, "permission denied: the Place %s belongs to %s", p.Name, p.Owner).
			Hint("write the episode in a Place of your own, or leave out --place")
	}
	if p.State != places.Open {
		return p, fault.New(fault.Conflict, "the Place %s has been %s, so it takes no more episodes", p.Name, p.State).
			Hint("write the episode in an open Place, or leave out --place")
	}
	return p, nil
}

// entry is what one transaction adds to the chain.
type entry struct {
	actor   refs.Actor
	records []record.Record
	texts   []jailer.Text
	assumes map[string]object.ID
	receipt *refs.Receipt
}

func (e *entry) scan(what, text string) {
	if text != "" {
		e.texts = append(e.texts, jailer.Text{What: what, Value: text})
	}
}

// assume lets the entry in only while a ref stands as it did.
func (e *entry) assume(at *refs.Snapshot, ref string) {
	if e.assumes == nil {
		e.assumes = map[string]object.ID{}
	}
	e.assumes[ref] = at.Get(ref)
}

// append has the Jailer admit what prepare returns, all or none. It prepares again if an assumption fails.
func (m *Store) append(ctx context.Context, by refs.Signer, prepare func() (entry, error)) error {
	return m.writeLock.during(ctx, func() (err error) {
		for range maxAttempts {
			at := m.config.Repo.Snapshot()
			var e entry
			if e, err = prepare(); err != nil || len(e.records) == 0 {
				return err
			}
			if err = m.admit(ctx, by, at, e); !errors.Is(err, refs.ErrStale) {
				break
			}
		}
		return err
	})
}

func (m *Store) admit(ctx context.Context, by refs.Signer, at *refs.Snapshot, e entry) (err error) {
	objects := m.config.Repo.NewQuarantine()
	defer objects.Close()
	u, now := refs.Update{Ref: record.Ref, Old: at.Get(record.Ref), New: at.Get(record.Ref)}, time.Now().UTC()
	for i, r := range e.records {
		if (i+1)%recordsPerPack == 0 {
			if err := objects.Unload(); err != nil {
				return err
			}
		}
		if r.Time.IsZero() {
			r.Time = now
		}
		if u.New, err = r.Put(objects, by, at.RepoID(), u.New); err != nil || ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
	}
	e.assume(at, jailer.PurgedRef) // or a record could quote what has just been erased
	_, err = m.config.Jailer.Admit(ctx, refs.Transaction{Kind: ledgerKind, Actor: e.actor, Updates: []refs.Update{u}, Assumes: e.assumes, Objects: objects, Receipt: e.receipt}, e.texts...)
	return err
}
