package memory

import (
	"context"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/peer"
	"github.com/bailey-forge/bailey/refs"
)

const (
	// Ref holds the chain of episodes.
	Ref = record.Ref

	maxPeerSample = 256
	maxPeerPath   = 4096
)

// Take does what one of a peer's actors did to memory. Their episodes are proposed, whoever they are there.
func (m *Store) Take(ctx context.Context, offer peer.Offer) error {
	sent := make([]record.Record, len(offer.Links))
	for i, id := range offer.Links {
		var err error
		if sent[i], err = record.Read(offer.Records, id); err != nil {
			return err
		}
	}
	by, err := offer.Keyring.Find(ctx, sent[0].Actor)
	if err != nil {
		return err
	}
	if sent[0].Kind == record.Forget {
		_, err := m.forget(ctx, by, func(x *index.Index) (rows []graph.Row, _ error) {
			for _, id := range sent[0].Episodes {
				if row, ok := x.Graph.Episode(id); ok {
					rows = append(rows, row)
				}
			}
			return rows, nil
		})
		return err
	}
	return m.append(ctx, by.Signer, func() (entry, error) {
		e := entry{actor: by.Actor, receipt: by.Receipt}
		for _, r := range sent {
			if err := m.takeNote(ctx, offer, by, r, &e); err != nil {
				return e, err
			}
		}
		return e, nil
	})
}

func (m *Store) takeNote(ctx context.Context, offer peer.Offer, by identity.Principal, sent record.Record, e *entry) error {
	when, err := offer.Stamp(sent.ID, sent.Time)
	r, refusal := note(by, Draft{ID: sent.ID, Time: when, Text: sent.Text, Thread: sent.Thread})
	switch {
	case err != nil:
		return err
	case sent.Kind != record.Note:
		return fault.New(fault.Denied, "a peer's actors count as agents, who only write and forget their own episodes")
	case refusal != nil:
		return refusal
	case len(sent.Citations) > maxCitations:
		return fault.New(fault.Limit, "the episode has more than the limit of %d citations", maxCitations)
	}
	if refs.IsID(sent.Supersedes) {
		r.Supersedes = sent.Supersedes
	}
	e.scan("episode", r.Text)
	e.scan("thread's name", r.Thread)
	size := 0
	for _, c := range sent.Citations {
		if size += len(c.Text); size > maxCitedBytes || len(c.Path) > maxPeerPath || len(c.Sample) > maxPeerSample || c.From < 0 || c.To < c.From {
			return fault.New(fault.Invalid, "a citation of the episode is too large, or is no range of lines")
		}
		if _, _, err := m.config.Repo.Stat(c.Commit); err != nil {
			c = record.Citation{Path: c.Path, Anchor: c.Anchor}
		}
		e.scan("cited path", c.Path)
		e.scan("cited text", c.Text)
		r.Citations = append(r.Citations, c)
	}
	r.Place, err = m.placeOf(ctx, by, sent.Place, e)
	e.records = append(e.records, r)
	return err
}

// placeOf takes an episode out of a Place whose promotion has been decided, or a peer could earn trust by lying about the time.
func (m *Store) placeOf(ctx context.Context, by identity.Principal, id string, e *entry) (string, error) {
	if !refs.IsID(id) {
		return "", nil
	}
	at := m.config.Repo.Snapshot()
	if e.assume(at, placesPrefix+id); at.Get(placesPrefix + id).IsZero() {
		return id, nil // its push is held
	}
	p, err := m.config.Places.Find(id)
	if err != nil {
		return "", err
	}
	own, err := by.MayRevise(ctx, p.Name, p.Owner)
	if err != nil || !own || p.State == places.Promoted || p.Queued != nil {
		return "", err
	}
	return id, nil
}
