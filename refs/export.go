package refs

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// ObjectsIn is the objects folder of a repository that need not be open.
func ObjectsIn(dir string) string { return filepath.Join(dir, "objects") }

// ShareObjects lets whoever is shown the objects folder read it, as a root server's sandboxes are, which run as another user.
// The repository's own folder keeps all others out. Objects that enter later are readable from the start.
func (r *Repo) ShareObjects() error {
	if r.shared.Load() {
		return nil
	}
	err := filepath.WalkDir(ObjectsIn(r.dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o755)
		} else if err == nil {
			err = os.Chmod(path, 0o644)
		}
		if errors.Is(err, fs.ErrNotExist) { // a repack has removed it
			return nil
		}
		return err
	})
	r.shared.Store(err == nil)
	return err
}

// PackNew returns a pack of what the tips reach and the repository lacks, or nil if that is nothing. It is built in memory.
func (q *Quarantine) PackNew(ctx context.Context, withBlobs bool, tips ...object.ID) ([]byte, error) {
	var updates []Update
	for _, tip := range tips {
		if tip != object.EmptyTree { // which every git knows
			updates = append(updates, Update{New: tip})
		}
	}
	c, err := q.reach(ctx, updates)
	if err != nil {
		return nil, err
	}
	fresh := slices.DeleteFunc(slices.Clone(c.fresh), func(id object.ID) bool {
		return q.repo.objects.Has(id) || (!withBlobs && c.known(id).kind == object.KindBlob)
	})
	if len(fresh) == 0 {
		return nil, nil
	}
	var pack bytes.Buffer
	var readErr error
	err = odb.WritePack(&pack, len(fresh), func(yield func(object.Kind, []byte) bool) {
		for _, id := range fresh {
			kind, data, err := q.Read(id)
			if readErr = err; err != nil || !yield(kind, data) {
				return
			}
		}
	})
	return pack.Bytes(), errors.Join(readErr, err)
}
