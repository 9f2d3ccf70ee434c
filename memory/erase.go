package memory

import (
	"context"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Erasure is the purge of an episode, forgotten or not. A record that forgets it takes its place,
// so that the forge does not write one of its own episodes again.
func (m *Store) Erasure(ctx context.Context, id string) (purge.Request, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	request := purge.Request{Ref: record.Ref, Messages: map[object.ID]string{}}
	for link := m.config.Repo.Snapshot().Get(record.Ref); id != "" && !link.IsZero(); {
		if ctx.Err() != nil {
			return purge.Request{}, context.Cause(ctx)
		}
		r, err := record.Read(m.config.Repo, link)
		if err != nil {
			return purge.Request{}, err
		}
		if r.ID == id { // which a peer may have used again
			tombstone := record.Record{Version: r.Version, Repo: r.Repo, Kind: record.Forget, Time: r.Time, Actor: r.Actor, Episodes: []string{id}}
			if request.Messages[link], err = refs.RecordMessage("Memory: purged "+id, tombstone); err != nil {
				return purge.Request{}, err
			}
		}
		commit, err := object.ReadCommit(m.config.Repo, link)
		if err != nil {
			return purge.Request{}, err
		}
		link = commit.FirstParent()
	}
	if len(request.Messages) == 0 {
		return request, fault.New(fault.NotFound, "the repository has no episode with that ID").Hint("`memory list {repo}` shows the IDs")
	}
	return request, nil
}

// DropIndex removes the index's files, in which words outlast the texts that held them.
func (m *Store) DropIndex(ctx context.Context) error {
	defer m.background.indexNow()
	return m.indexer.lock.during(ctx, m.indexer.drop)
}
