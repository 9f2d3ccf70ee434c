package runs

import (
	"context"
	"errors"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// executesHere tells this forge's unfinished runs from those that it only shows. On a follower
// the names in a record do not decide that, since its home could write any.
func executesHere(repo *refs.Repo, run Run) (bool, error) {
	if !repo.Snapshot().Follows() {
		return refs.PeerOf(run.Actor.Name) == "", nil
	}
	local, err := repo.Replication.Shadowed()
	_, own := local[RefPrefix+run.ID]
	return own, err
}

// Keep names the refs that stay local on a follower for the sake of a run's chain: those of a run that
// has not finished, and of one that the home has not let in, while its Place is open.
func (m *Manager) Keep(ref string, home *refs.Snapshot) ([]string, error) {
	id, isRun := strings.CutPrefix(ref, RefPrefix)
	if !isRun {
		return nil, nil
	}
	last, err := m.repo.Latest(id)
	if p, _ := m.repo.Places.Find(last.Run.PlaceID); err != nil || (last.Run.State.Finished() && (!home.Get(ref).IsZero() || p.State != places.Open)) {
		return nil, err
	}
	return []string{ref, journal.ActivePrefix + id}, nil
}

// Abandon ends the unfinished runs that no forge will go on with, once this one has adopted the repository.
// Those of the peers that are spared may still be under way.
func (m *Manager) Abandon(ctx context.Context, spared func(peer string) bool) (failed error) {
	for name := range m.repo.Git.Snapshot().Under(journal.ActivePrefix) {
		id := name[len(journal.ActivePrefix):]
		last, err := m.repo.Latest(id)
		if err == nil && m.find(id) == nil && !last.Run.State.Finished() && !spared(refs.PeerOf(last.Run.Actor.Name)) {
			a, signer := m.newActive(last), m.repo.Forge
			end := a.Next(KindEnd, refs.Actor{Name: signer.Name, Agent: true})
			journal.End(&end.Run, Failed, journal.Outcome{Reason: fault.Plain("its forge is no longer the repository's home; `run fork` continues from one of its steps")})
			err = a.Append(ctx, signer, nil, end)
		}
		failed = errors.Join(failed, err) // the others must still be ended
	}
	return failed
}
