package refs

import (
	"cmp"
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// purgingFile exists from before a purge's transaction until the last copy of what it erased is gone.
const purgingFile = "purging"

// BeginPurge comes before the transaction of a purge, so that no crash can leave the old objects for good.
func (m *Maintenance) BeginPurge() error {
	return durable.WriteFile(m.repo.PrivateDir(purgingFile), nil)
}

// Purging reports whether a purge has begun and not finished, in a repository that need not be open.
func Purging(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, privateDir, purgingFile))
	return !gone(err)
}

// FinishPurge calls erase if a purge has begun, here or in entries from another forge, and none has succeeded since.
// The caller keeps the next purge from beginning meanwhile.
func (m *Maintenance) FinishPurge(erase func() error) error {
	if !Purging(m.repo.dir) {
		return nil
	}
	if err := erase(); err != nil {
		return err
	}
	if err := m.eraseSetAside(); err != nil {
		return err
	}
	return failpoint.Remove(m.repo.PrivateDir(purgingFile))
}

// EachStored visits every object in the repository, whether a ref reaches it or not, and perhaps twice.
// No repack runs meanwhile.
func (m *Maintenance) EachStored(ctx context.Context, visit func(object.ID) error) error {
	m.repacking.Lock()
	defer m.repacking.Unlock()
	stored, err := odb.Open(filepath.Join(m.repo.dir, "objects"), m.repo.storage.cache)
	if err != nil {
		return err
	}
	defer stored.Close()
	var lists []iter.Seq[object.ID]
	for first := range 256 {
		loose, err := stored.LooseIDs(byte(first))
		if err != nil {
			return err
		}
		lists = append(lists, slices.Values(loose))
	}
	for _, pack := range stored.Packs() {
		lists = append(lists, pack.IDs())
	}
	for _, list := range lists {
		for id := range list {
			if err := cmp.Or(context.Cause(ctx), visit(id)); err != nil {
				return err
			}
		}
	}
	return nil
}
