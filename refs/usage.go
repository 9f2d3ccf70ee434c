package refs

import (
	"io/fs"
	"path/filepath"

	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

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

// DiskUsage adds up what users have put into the repository, whether it has entered or still waits.
// Indexes and unfinished files do not count.
func (m *Maintenance) DiskUsage() (bytes int64) {
	for _, dir := range []string{"objects", lfsDir, privateDir + "/pushes", privateDir + "/" + uploadsDir} {
		bytes += sizeOfFolder(filepath.Join(m.repo.dir, dir))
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
