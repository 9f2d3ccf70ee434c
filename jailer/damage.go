package jailer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/bailey-forge/bailey/refs"
)

// Damaged lists the pushes whose records were found to be damaged when they were last read.
func (p *Pushes) Damaged() []*refs.Damage {
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	maps.DeleteFunc(p.store.damaged, func(id string, _ *refs.Damage) bool { return p.store.labels[id].id == "" })
	return slices.SortedFunc(maps.Values(p.store.damaged), func(x, y *refs.Damage) int { return cmp.Compare(x.ID, y.ID) })
}

// DamagedPushes reads every push's record in a repository that need not be open, and changes nothing.
func DamagedPushes(repoDir string) (found []*refs.Damage, err error) {
	dir := refs.PrivateDirIn(repoDir, recordsDir)
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		l, isRecord := parseLabel(file.Name())
		if !isRecord {
			continue
		}
		_, err := readRecord(dir, l)
		if damage, ok := errors.AsType[*refs.Damage](err); ok {
			found = append(found, damage)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) { // a running forge may have just decided it
			return nil, err
		}
	}
	return found, nil
}

// SetAsidePush takes a push's record out of use, with its objects if it is held. The forge must be stopped.
func SetAsidePush(repo *refs.Repo, id string) error {
	store, err := openRecordStore(repo.PrivateDir(recordsDir), nil)
	if err != nil {
		return err
	}
	// The objects go first, since a start deletes those that have no record.
	if err := repo.Maintenance.SetAsideFile(store.objectsPath(id), id); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return repo.Maintenance.SetAsideFile(store.recordPath(store.labels[id]), store.labels[id].fileName())
}

// SetAsideChain takes a damaged chain of records out of use, by an entry in the ledger. The forge must be stopped.
// Only copies of stored records can enter, so there is nothing to judge.
func SetAsideChain(ctx context.Context, repo *refs.Repo, chain refs.DamagedChain) error {
	// First, so that doctor still finds the chain if this is cut short.
	if err := repo.Maintenance.SetAsideCorruptObjects(ctx); err != nil {
		return err
	}
	_, err := repo.Commit(ctx, refs.Transaction{Kind: refs.KindSetAside, Actor: refs.Actor{Name: repo.Forge().Name, Agent: true}, Updates: chain.SetAside, Objects: chain.Objects})
	return err
}
