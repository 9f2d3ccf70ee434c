package backup

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const scratchPrefix = ".bailey-partial-"

// makeScratch makes a private folder in parent, and removes those that killed backups have left there, since they hold keys.
// A folder in use has a lock, which the kernel releases however the process ends.
func makeScratch(parent string) (dir string, remove func(), err error) {
	entries, _ := os.ReadDir(parent) // one that cannot be listed may still be written to
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), scratchPrefix) {
			removeAbandoned(filepath.Join(parent, entry.Name()))
		}
	}
	if dir, err = os.MkdirTemp(parent, scratchPrefix); err != nil {
		return "", nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) // on a disk without locks, nothing counts as abandoned
	return dir, func() {
		_ = os.RemoveAll(dir)
		lock.Close()
	}, nil
}

// removeAbandoned spares an empty folder, whose maker may be about to lock it.
func removeAbandoned(dir string) {
	lock, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer lock.Close()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return
	}
	if names, _ := lock.Readdirnames(1); len(names) > 0 {
		_ = os.RemoveAll(dir)
	}
}
