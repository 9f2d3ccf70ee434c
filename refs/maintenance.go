package refs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/refs/internal/odb"
)

// Maintenance looks after a repository's files: it repacks and prunes objects, and repairs what a crash or the disk has damaged.
type Maintenance struct {
	repo      *Repo
	repacking sync.Mutex
	damage    packDamage
	tasks     atomic.Int64
}

// BeginTask notes background work, such as a repack or a check, for which the repository should stay open until end is called.
func (m *Maintenance) BeginTask() (end func()) {
	m.tasks.Add(1)
	return func() { m.tasks.Add(-1) }
}

// Busy reports whether such work is under way.
func (m *Maintenance) Busy() bool { return m.tasks.Load() > 0 }

const (
	// Git walks a history of fewer objects than this about as quickly as it reads a bitmap.
	minGrowth = 1000
	maxPacks  = 16
	// maxLooseSample is for one of the 256 folders of loose objects.
	maxLooseSample = 12
	// Packs below this size are always worth merging.
	smallPack = 1 << 20

	repackedFile    = "repacked.json"
	repackedVersion = 1
)

// repacked remembers the last full repack.
type repacked struct {
	Version int `json:"version"`
	Objects int `json:"objects"`
}

// RepackDue reports whether [Maintenance.Repack] is worth its cost. Asking is cheap.
func (m *Maintenance) RepackDue() (bool, error) {
	sample, err := m.repo.objects.LooseIDs(0)
	if err != nil {
		return false, err
	}
	packs, packed := m.repo.objects.Counts()
	grown, err := m.hasGrown(packed)
	return grown || packs > maxPacks || len(sample) > maxLooseSample, err
}

// hasGrown reports whether there are a quarter more objects than at the last full repack. That keeps the cost of
// rewriting everything constant for each new object.
func (m *Maintenance) hasGrown(objects int) (bool, error) {
	if m.damage.reached.Load() {
		return false, nil // a full repack would fail
	}
	var last repacked
	data, err := os.ReadFile(m.repo.PrivateDir(repackedFile))
	if err == nil {
		err = DecodeVersioned(data, repackedVersion, &last)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return objects-last.Objects >= max(minGrowth, last.Objects/4), nil
}

// smallest picks packs to merge so that each of the others is twice the size of all below it. That
// leaves few packs, and rewrites each object only a few times in its life.
func smallest(packs []*odb.Pack) []*odb.Pack {
	slices.SortFunc(packs, func(a, b *odb.Pack) int { return cmp.Compare(a.Size, b.Size) })
	end, below := 0, int64(0)
	for i, pack := range packs {
		if pack.Size < max(smallPack, 2*below) {
			end = i + 1
		}
		below += pack.Size
	}
	return packs[:end]
}

// DiskUsage adds up what users have put into the repository, whether it has entered or still waits.
// Indexes and unfinished files do not count.
func (m *Maintenance) DiskUsage() (bytes int64) {
	for _, dir := range []string{"objects", lfsDir, privateDir + "/pushes", privateDir + "/" + uploadsDir, privateDir + "/" + ArtifactsDir} {
		bytes += sizeOfFolder(filepath.Join(m.repo.dir, dir))
	}
	return bytes
}

// sizeOfFolder ignores files that vanish while it runs.
func sizeOfFolder(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
