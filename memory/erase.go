package memory

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Erasure is the purge of an episode, forgotten or not. A record that forgets it takes its place,
// so that the forge does not write one of its own episodes again.
func (m *Store) Erasure(ctx context.Context, id string) (purge.Target, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	target := purge.Target{Ref: record.Ref, Messages: map[object.ID]string{}}
	for link := m.config.Repo.Snapshot().Get(record.Ref); id != "" && !link.IsZero(); {
		if ctx.Err() != nil {
			return purge.Target{}, context.Cause(ctx)
		}
		r, err := record.Read(m.config.Repo, link)
		if err != nil {
			return purge.Target{}, err
		}
		if r.ID == id { // which a peer may have used again
			tombstone := record.Record{Version: r.Version, Repo: r.Repo, Kind: record.Forget, Time: r.Time, Actor: r.Actor, Episodes: []string{id}}
			if target.Messages[link], err = refs.RecordMessage("Memory: purged "+id, tombstone); err != nil {
				return purge.Target{}, err
			}
		}
		commit, err := object.ReadCommit(m.config.Repo, link)
		if err != nil {
			return purge.Target{}, err
		}
		link = commit.FirstParent()
	}
	if len(target.Messages) == 0 {
		return target, fault.New(fault.NotFound, "the repository has no episode with that ID").Hint("`memory list {repo}` shows the IDs")
	}
	return target, nil
}

// ScrubIndex follows a purge. It takes out of the index's files all that may have come from the erased objects, since words
// outlast there the texts that held them. If it cannot, it removes the files.
func (m *Store) ScrubIndex(ctx context.Context) error {
	defer m.background.indexNow()
	repo := m.config.Repo
	if _, err := os.Stat(repo.PrivateDir(indexFolder)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if m.indexer.with(ctx, func(x *index.Index) error { return x.Scrub(ctx, repo.Snapshot().TrunkTip()) }) == nil {
		return nil
	}
	return m.indexer.lock.during(ctx, m.indexer.drop)
}
