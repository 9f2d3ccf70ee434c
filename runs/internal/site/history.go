package site

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/sandbox"
)

const (
	maxPacks      = 32 // of a history, before it is written as one again
	maxExportTime = 5 * time.Minute
)

// Where a sandbox shows the trunk's history, and that of its own commits.
var objectPaths = []string{"/objects/trunk", "/objects/place"}

// ShowHistory gives git in a sandbox the history of head and of the trunk. It never sees the
// repository's own objects, among which are those of other Places.
func (j *Job) ShowHistory(ctx context.Context, s *Site, head object.ID) error {
	j.store.trunkHistory.Lock()
	trunk := j.store.repo.Git.Snapshot().TrunkTip() // under the lock, so that the history never goes back
	err := extendHistory(ctx, j.Objects, j.store.path(historyDir), trunk, object.ID{})
	j.store.trunkHistory.Unlock()
	if head == trunk {
		head = object.ID{}
	}
	return cmp.Or(err, extendHistory(ctx, j.Objects, s.path(objectsDir), head, trunk))
}

// extendHistory adds to a folder of packs what tip reaches, unless a commit that is shown elsewhere does.
// An empty file in its tips folder names each commit whose history it has.
func extendHistory(ctx context.Context, objects *refs.Quarantine, dir string, tip, elsewhere object.ID) error {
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
		if _, _, gone := objects.Stat(id); gone == nil && !anew {
			excluded = append(excluded, id)
		}
	}
	name, err := objects.ExportPack(ctx, packs, tip, excluded...)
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
	return failpoint.WriteFile(filepath.Join(tips, tip.String()), nil)
}

// renewHistory writes the trunk's history anew, in the folder that a sandbox may have mounted.
func (st *Store) renewHistory(ctx context.Context) error {
	st.trunkHistory.Lock()
	defer st.trunkHistory.Unlock()
	dir := st.path(historyDir)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := cmp.Or(os.RemoveAll(filepath.Join(dir, "tips")), durable.Sync(dir), os.RemoveAll(filepath.Join(dir, "pack"))); err != nil {
		return err
	}
	objects := st.repo.Git.NewQuarantine()
	defer objects.Close()
	return extendHistory(ctx, objects, dir, st.repo.Git.Snapshot().TrunkTip(), object.ID{})
}

// exportScript runs in a sandbox, since only there may git look at a .git that a command could write to.
// Even there it gets only the objects, so that a broken config or ref costs no commit.
const exportScript = `mkdir -p "$GIT_DIR/refs" && echo ref: refs/heads/none > "$GIT_DIR/HEAD" &&
	git rev-list --objects --ignore-missing "$@" -- | git pack-objects --quiet --stdout`

// Export writes the commits that a command has made in a site, as a pack that nobody should trust.
func (j *Job) Export(ctx context.Context, s *Site, pack io.Writer, head object.ID, known ...object.ID) error {
	spec := j.Spec(s, "sh", "-c", exportScript, "export", head.String())
	for _, id := range append(known, j.At.TrunkTip()) {
		spec.Command = append(spec.Command, "^"+id.String())
	}
	spec.Env = []string{"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(objectPaths, ":"), "GIT_DIR=/tmp/git", "GIT_OBJECT_DIRECTORY=" + sandbox.WorkspacePath + "/.git/objects"}
	spec.Home, spec.Ports, spec.Stdout, spec.Stderr = "", nil, pack, nil
	spec.Limits.Time, spec.Limits.Output = maxExportTime, spec.Limits.Disk
	_, err := sandbox.Run(ctx, j.store.host.Executor, spec)
	return err
}
