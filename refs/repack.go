package refs

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// Repack gathers loose objects and small packs into one pack, and renews the commit graph. Once the
// repository has grown enough, it rewrites everything: what clones want goes into a pack of its own,
// with a bitmap, which git sends as it stands.
//
// It drops no object, reachable or not, so it is safe beside transactions and readers.
//
// If it finds a damaged pack, it goes on without that, and then names it in its error.
func (m *Maintenance) Repack(ctx context.Context) error {
	attempt := func() error {
		return m.repack(ctx, (*repack).choose, (*repack).packVisible, (*repack).writeGraph, (*repack).packRest, (*repack).install, (*repack).removeOld)
	}
	err := attempt()
	if !gitRefused(err) {
		return err
	}
	found := m.repack(ctx, (*repack).findDamagedPacks)
	if !m.damage.any.Load() {
		return errors.Join(err, found)
	}
	if err = attempt(); gitRefused(err) && !m.damage.reached.Swap(true) {
		err = attempt()
	}
	return errors.Join(found, err)
}

func (m *Maintenance) repack(ctx context.Context, steps ...func(*repack, context.Context) error) error {
	m.repacking.Lock()
	defer m.repacking.Unlock()
	if m.repo.open.Err() != nil {
		return errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.repo.open, cancel)()

	// The repository's own list of packs changes under its readers.
	before, err := odb.Open(filepath.Join(m.repo.dir, "objects"), m.repo.storage.cache)
	if err != nil {
		return err
	}
	defer before.Close()
	p := &repack{repo: m.repo, damage: &m.damage, before: before, work: m.repo.NewQuarantine(), batch: durable.NewReadableBatch(m.repo.scratch)}
	defer p.close()
	for _, step := range steps {
		if err := step(p, ctx); err != nil {
			return err
		}
	}
	return nil
}

type repack struct {
	repo   *Repo
	damage *packDamage
	before *odb.Dir
	work   *Quarantine
	batch  *durable.Batch

	full     bool
	loose    []object.ID
	replaced []*odb.Pack
	made     []*odb.Pack
}

func (p *repack) close() {
	for _, pack := range p.made {
		pack.Close()
	}
	p.work.Close()
}

func (p *repack) choose(context.Context) (err error) {
	if p.loose, err = p.before.AllLoose(); err != nil {
		return err
	}
	_, packed := p.before.Counts()
	p.replaced = slices.DeleteFunc(p.before.Packs(), p.isDamaged)
	if p.full, err = p.repo.Maintenance.hasGrown(packed + len(p.loose)); !p.full {
		p.replaced = smallest(slices.DeleteFunc(p.replaced, hasBitmap))
	}
	return err
}

func hasBitmap(pack *odb.Pack) bool {
	_, err := os.Stat(pack.Base + ".bitmap")
	return err == nil
}

// visibleCommand returns a git command that sees only the visible refs, since git writes a bitmap only for --all.
func (p *repack) visibleCommand(args ...string) (gitexec.Command, error) {
	c, err := p.work.command(args...)
	if err != nil {
		return c, err
	}
	dir, err := p.work.refsOnlyDir(p.repo.Snapshot())
	c.Env, c.Background = append(c.Env, "GIT_DIR="+dir), true
	return c, err
}

func (p *repack) packVisible(ctx context.Context) error {
	if !p.full || p.repo.Snapshot().TrunkTip().IsZero() {
		return nil
	}
	c, err := p.visibleCommand("pack-objects", "--all", "--write-bitmap-index")
	if err != nil {
		return err
	}
	c.Settings = []string{"pack.writeReverseIndex=true", "pack.preferBitmapTips=" + Heads}
	base, err := p.work.packObjects(ctx, c, func(io.Writer) error { return nil })
	if err != nil {
		return err
	}
	return p.add(base, ".pack", ".rev", ".bitmap", ".idx")
}

// writeGraph keeps the first question of ancestry after a start from reading the whole trunk. Its filters of changed
// paths let the history of a path pass over most commits unread. Git copies those that the old graph has.
func (p *repack) writeGraph(ctx context.Context) error {
	if p.repo.Snapshot().TrunkTip().IsZero() || p.damage.reached.Load() {
		return nil
	}
	c, err := p.visibleCommand("commit-graph", "write", "--reachable", "--changed-paths", "--no-progress")
	if err != nil {
		return err
	}
	p.batch.Link(filepath.Join(p.work.path, odb.GraphFile), filepath.Join(p.repo.dir, "objects", odb.GraphFile))
	return failpoint.Do("write", odb.GraphFile, func() error { return p.repo.storage.git.Run(ctx, c) })
}

func (p *repack) packRest(ctx context.Context) error {
	rest := slices.DeleteFunc(slices.Clone(p.loose), p.repacked)
	for _, pack := range p.replaced {
		for id := range pack.IDs() {
			if !p.repacked(id) {
				rest = append(rest, id)
			}
		}
	}
	if len(rest) == 0 {
		return nil
	}
	base, err := p.work.pack(ctx, rest, true)
	if err != nil {
		return err
	}
	return p.add(base, ".pack", ".idx")
}

// add stages a new pack's files. Git finds a pack by its index, so that goes last.
func (p *repack) add(base string, extensions ...string) error {
	pack, err := odb.OpenPack(base, p.repo.storage.cache)
	if err != nil {
		return err
	}
	p.made = append(p.made, pack)
	for _, extension := range extensions {
		p.batch.Link(base+extension, filepath.Join(p.repo.dir, "objects", "pack", filepath.Base(base)+extension))
	}
	return nil
}

func (p *repack) repacked(id object.ID) bool {
	return slices.ContainsFunc(p.made, func(pack *odb.Pack) bool { return pack.Has(id) })
}

func (p *repack) install(context.Context) error {
	record := repacked{Version: repackedVersion}
	for _, pack := range p.before.Packs() {
		// Git would warn each client of a second bitmap.
		if p.full && hasBitmap(pack) {
			if err := failpoint.Remove(pack.Base + ".bitmap"); err != nil {
				return err
			}
		}
		if !slices.Contains(p.replaced, pack) { // it stays, and is no growth
			record.Objects += pack.Count()
		}
	}
	if p.full {
		for _, pack := range p.made {
			record.Objects += pack.Count()
		}
		data, _ := json.Marshal(record)
		p.batch.Then()
		p.batch.Write(p.repo.PrivateDir(repackedFile), data)
	}
	if err := p.batch.Commit(); err != nil {
		return err
	}
	return p.repo.objects.Rescan()
}

// removeOld removes only what it has seen in a new pack. It syncs nothing: what comes back after a
// power cut is just a second copy.
func (p *repack) removeOld(ctx context.Context) error {
	for _, id := range p.loose {
		if p.repacked(id) {
			if err := errors.Join(failpoint.Remove(p.before.LoosePath(id)), ctx.Err()); err != nil {
				return err
			}
		}
	}
	for _, pack := range p.replaced {
		if p.supersedes(pack) {
			if err := failpoint.Remove(pack.Base + ".idx"); err != nil {
				return err
			}
		}
	}
	return p.removeLeftovers()
}

func (p *repack) supersedes(old *odb.Pack) bool {
	for id := range old.IDs() {
		if !p.repacked(id) {
			return false
		}
	}
	return !p.remade(old)
}

// removeLeftovers removes the other files of each pack whose index is gone, including any that a crash left.
func (p *repack) removeLeftovers() error {
	p.repo.writeMu.Lock() // a transaction's pack is also without its index for a moment
	err := removeUnindexed(filepath.Join(p.repo.dir, "objects", "pack"))
	p.repo.writeMu.Unlock()
	return errors.Join(err, p.repo.objects.Rescan()) // even after a failure, readers must stop using the packs that are gone
}

// removeUnindexed leaves in a folder of packs only those that git can read.
func removeUnindexed(dir string) error {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		name, _, _ := strings.Cut(file.Name(), ".")
		if _, missing := os.Stat(filepath.Join(dir, name+".idx")); errors.Is(missing, fs.ErrNotExist) {
			err = errors.Join(err, failpoint.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}
