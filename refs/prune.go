package refs

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/odb"
)

const (
	// prunedFile changes before a prune removes anything, which tells a backup that it may have lost objects.
	prunedFile = "pruned"
	// removingFile exists while a prune may have left an object without its history.
	removingFile = "removing"
)

// Prune drops every object that no ref reaches. Unlike a repack it is not safe beside a
// transaction that may build on such an object: the caller must keep those out.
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
		_, err := tips.WriteTo(git)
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
	doomed := []string{p.repo.PrivateDir(repackedFile), filepath.Join(objects, odb.GraphFile)}
	for _, pack := range p.replaced {
		if !p.remade(pack) {
			doomed = append(doomed, pack.Base+".idx")
		}
	}
	for _, id := range p.loose {
		doomed = append(doomed, p.before.LoosePath(id))
	}
	for _, path := range doomed {
		if err := failpoint.Remove(path); err != nil && !gone(err) {
			return err
		}
	}
	p.repo.peeled.Clear()
	if err := cmp.Or(p.removeRemains(), p.repo.objects.Rescan(), syncFolders(objects)); err != nil {
		return err
	}
	_ = os.Remove(p.repo.PrivateDir(removingFile)) // one that stays only brings another prune
	return nil
}

// remade reports whether packing the same objects again has given the same pack.
func (p *repack) remade(old *odb.Pack) bool {
	for _, pack := range p.made {
		if filepath.Base(pack.Base) == filepath.Base(old.Base) {
			return true
		}
	}
	return false
}

// syncFolders syncs a folder and those in it.
func syncFolders(dir string) error {
	folders, err := os.ReadDir(dir)
	paths := []string{dir}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(dir, folder.Name()))
	}
	return cmp.Or(err, durable.SyncAll(paths))
}

// ForgeOnly reports whether a ref is one that no transaction may name: the ledger, or the published keys.
func ForgeOnly(ref string) bool { return ref == LedgerRef || ref == signersRef }
