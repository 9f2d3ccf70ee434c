package refs

import (
	"io/fs"
	"path/filepath"

	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Large is the repository's Git LFS objects.
func (r *Repo) Large() lfs.Store {
	store := LargeIn(r.dir)
	store.Scratch = r.scratch
	return store
}

// LargeIn is [Repo.Large] for a repository that need not be open, and takes no uploads.
func LargeIn(dir string) lfs.Store {
	return lfs.Store{Dir: filepath.Join(dir, largeDir), Uploads: filepath.Join(dir, privateDir, uploadsDir)}
}

// DiskUsage adds up what users have put into the repository, whether it has entered or still waits.
// Indexes and unfinished files do not count.
func (r *Repo) DiskUsage() (bytes int64) {
	for _, dir := range []string{"objects", largeDir, privateDir + "/pushes", privateDir + "/" + uploadsDir} {
		bytes += sizeOfFolder(filepath.Join(r.dir, dir))
	}
	return bytes
}

// Size is about what the objects here would add to the repository.
func (q *Quarantine) Size() (bytes int64) {
	q.mu.RLock()
	defer q.mu.RUnlock()
	for _, o := range q.made {
		bytes += int64(len(o.data))
	}
	if q.disk != nil && !q.kept { // kept objects are counted already
		bytes += sizeOfFolder(q.path)
	}
	return bytes
}

// sizeOfFolder passes over files that go away under it.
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

// Blobs lists the new blobs that [Quarantine.Connect] has found.
func (q *Quarantine) Blobs() (blobs []object.ID) {
	for _, id := range q.connected.fresh {
		if q.connected.known(id).kind == object.KindBlob {
			blobs = append(blobs, id)
		}
	}
	return blobs
}
