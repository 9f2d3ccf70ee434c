package runs

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxPacks is how many packs a history may have before it is written as one again.
const maxPacks = 32

// showHistory gives git in a sandbox the history of head and of the trunk. It never sees the
// repository's own objects, among which are those of other Places.
func (j *job) showHistory(ctx context.Context, s site, head object.ID) error {
	j.trunkHistory.Lock()
	trunk := j.repo.Git.Snapshot().TrunkTip() // under the lock, so that the history never goes back
	err := j.extendHistory(ctx, j.path(historyDir), trunk, object.ID{})
	j.trunkHistory.Unlock()
	if head == trunk {
		head = object.ID{}
	}
	return cmp.Or(err, j.extendHistory(ctx, s.path(objectsDir), head, trunk))
}

// extendHistory adds to a folder of packs what tip reaches, unless a commit that is shown elsewhere does.
// An empty file in its tips folder names each commit whose history it has.
func (j *job) extendHistory(ctx context.Context, dir string, tip, elsewhere object.ID) error {
	packs, tips := filepath.Join(dir, "pack"), filepath.Join(dir, "tips")
	have, err := os.ReadDir(tips)
	if err != nil {
		err = cmp.Or(os.MkdirAll(packs, 0o755), os.Chmod(dir, 0o755), os.Chmod(packs, 0o755), os.Mkdir(tips, 0o700))
	}
	if err != nil || tip.IsZero() || slices.ContainsFunc(have, func(e os.DirEntry) bool { return e.Name() == tip.String() }) {
		return err
	}
	excluded, anew := []object.ID{elsewhere}, len(have) >= maxPacks
	for _, entry := range have {
		id, _ := object.ParseID(entry.Name())
		if _, _, gone := j.objects.Stat(id); gone == nil && !anew {
			excluded = append(excluded, id)
		}
	}
	name, err := j.objects.ExportPack(ctx, packs, tip, excluded...)
	if anew && err == nil {
		old, _ := os.ReadDir(packs)
		err = cmp.Or(os.RemoveAll(tips), os.Mkdir(tips, 0o700), durable.Sync(dir))
		for _, entry := range old {
			if !strings.HasPrefix(entry.Name(), name) && err == nil {
				err = os.Remove(filepath.Join(packs, entry.Name()))
			}
		}
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(tips, tip.String()), nil, 0o600)
}
