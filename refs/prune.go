package refs

import (
	"context"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// prunedFile changes before a prune removes anything, which tells a backup that it may have lost objects.
	prunedFile = "pruned"
	// removingFile exists while a prune may have left an object without its history.
	removingFile = "removing"
)

// Prune drops every object that no ref reaches. Unlike a repack, it is not safe beside a
// transaction, which may build on such an object, so the caller must keep transactions out.
func (m *Maintenance) Prune(ctx context.Context) error {
	return m.repo.storage.explain(m.repack(ctx, (*repack).chooseAll, (*repack).packReached, (*repack).install, (*repack).removeRest))
}

func (p *repack) chooseAll(ctx context.Context) error {
	p.repo.writeMu.Lock() // a transaction's objects are in place before the refs reach them
	defer p.repo.writeMu.Unlock()
	err := p.choose(ctx)
	p.full, p.replaced = false, p.before.Packs()
	return err
}

func (p *repack) packReached(ctx context.Context) error {
	tips, err := p.repo.Maintenance.tips()
	if err != nil {
		return err
	}
	c, err := p.work.command("pack-objects", "--revs")
	if err != nil {
		return err
	}
	base, err := p.work.packObjects(ctx, c, func(git io.Writer) error {
		_, err := io.WriteString(git, tips)
		return err
	})
	if err != nil {
		return err
	}
	p.batch.Write(p.repo.PrivateDir(prunedFile), []byte(NewID()+"\n"))
	p.batch.Write(p.repo.PrivateDir(removingFile), nil)
	return p.add(base, ".pack", ".idx")
}

// removeRest syncs what it removes, since here nothing may come back after a power cut.
func (p *repack) removeRest(context.Context) (err error) {
	defer func() {
		if err != nil { // an object may be left without its history, and no transaction may build on that
			p.repo.stopped.CompareAndSwap(nil, errUncertain)
		}
	}()
	objects := filepath.Join(p.repo.dir, "objects")
	// The next repack, which the missing record brings about, writes a commit graph again.
	obsolete := []string{p.repo.PrivateDir(repackedFile), filepath.Join(objects, odb.GraphFile)}
	for _, pack := range p.replaced {
		if !p.remade(pack) {
			obsolete = append(obsolete, pack.Base+".idx")
		}
	}
	for _, id := range p.loose {
		obsolete = append(obsolete, p.before.LoosePath(id))
	}
	for _, path := range obsolete {
		if err := failpoint.Remove(path); err != nil && !notExist(err) {
			return err
		}
	}
	p.repo.peeled.Clear()
	if err := p.removeLeftovers(); err != nil {
		return err
	}
	if err := syncFolders(objects); err != nil {
		return err
	}
	_ = os.Remove(p.repo.PrivateDir(removingFile)) // one that stays only brings another prune
	return nil
}

// remade reports whether packing the same objects again has given the same pack.
func (p *repack) remade(old *odb.Pack) bool {
	return slices.ContainsFunc(p.made, func(pack *odb.Pack) bool { return filepath.Base(pack.Base) == filepath.Base(old.Base) })
}

// syncFolders syncs a folder and those in it.
func syncFolders(dir string) error {
	folders, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	paths := []string{dir}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(dir, folder.Name()))
	}
	return durable.SyncAll(paths)
}

// ForgeOnly reports whether a ref is one that no transaction may name: the ledger, or the published keys.
func ForgeOnly(ref string) bool { return ref == LedgerRef || ref == signersRef }

// purgingFile exists from before a purge's transaction until the last copy of what it erased is gone.
const purgingFile = "purging"

// BeginPurge must be called before a purge's transaction. It leaves a marker, so that the purge is finished after a crash.
func (m *Maintenance) BeginPurge() error {
	return durable.WriteFile(m.repo.PrivateDir(purgingFile), nil)
}

// Purging reports whether a purge has begun and not finished, in a repository that need not be open.
func Purging(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, privateDir, purgingFile))
	return !notExist(err)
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
	loose, err := stored.AllLoose()
	if err != nil {
		return err
	}
	lists := []iter.Seq[object.ID]{slices.Values(loose)}
	for _, pack := range stored.Packs() {
		lists = append(lists, pack.IDs())
	}
	for _, list := range lists {
		for id := range list {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if err := visit(id); err != nil {
				return err
			}
		}
	}
	return nil
}
