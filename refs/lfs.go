package refs

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// LFSObjects lists, once each, the Git LFS objects that wants point to and haves do not. Unknown haves are ignored.
func (r *Repo) LFSObjects(ctx context.Context, wants, haves []object.ID) ([]lfs.Object, error) {
	listed, err := r.storage.git.Output(ctx, gitexec.Command{Dir: r.dir, Args: listSmallBlobs, Stdin: strings.NewReader(r.revisions(wants, haves))})
	if err != nil {
		return nil, err
	}
	return readPointers(ctx, r, string(listed))
}

// listSmallBlobs has git list the files that are small enough to be LFS pointers.
var listSmallBlobs = []string{"rev-list", "--objects", "--no-object-names", "--stdin", "--filter=object:type=blob", "--filter=blob:limit=1k", "--filter-provided-objects"}

func readPointers(ctx context.Context, src object.Source, listed string) ([]lfs.Object, error) {
	var ids []object.ID
	for line := range strings.FieldsSeq(listed) {
		id, err := object.ParseID(line)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return lfs.ReadPointers(ctx, src, ids)
}

// LFS is the repository's Git LFS objects.
func (r *Repo) LFS() lfs.Store {
	store := LFSIn(r.dir)
	store.Scratch = r.scratch
	return store
}

// LFSIn is [Repo.LFS] for a repository that need not be open, and takes no uploads.
func LFSIn(dir string) lfs.Store {
	return lfs.Store{Dir: filepath.Join(dir, lfsDir), Uploads: filepath.Join(dir, privateDir, uploadsDir)}
}
