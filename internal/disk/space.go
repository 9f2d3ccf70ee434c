package disk

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// minFree is the room below which a disk counts as full, since a write seldom takes the very last block.
	minFree    = 1 << 20
	probeSize  = 4096
	watchEvery = 200 * time.Millisecond
)

// Space says how many bytes an ordinary user may still write on a folder's disk, and the disk's size.
// A disk that has run out of inodes has no room.
func Space(dir string) (free, total uint64, err error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return 0, 0, err
	}
	total = stat.Blocks * uint64(stat.Bsize)
	if stat.Files > 0 && stat.Ffree == 0 {
		return 0, total, nil
	}
	return stat.Bavail * uint64(stat.Bsize), total, nil
}

// Full reports whether a folder's disk is full now. A disk whose size is unknown is not.
func Full(dir string) bool {
	free, total, err := Space(dir)
	return err == nil && total > 0 && free < minFree
}

// Probe fails if a folder's disk is full, or takes no write.
func Probe(dir string) error {
	if Full(dir) {
		return ErrFull
	}
	file, err := os.CreateTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	removeErr := os.Remove(file.Name()) // first, so that a crash leaves nothing
	_, err = file.Write(make([]byte, probeSize))
	return errors.Join(removeErr, err, file.Close())
}

// Watch looks at a folder's disk until stop is called, which reports whether it was ever seen full.
// It is for a command in a sandbox, whose exit status does not say why it failed.
func Watch(dir string) (stop func() (wasFull bool)) {
	done, seen := make(chan struct{}), make(chan bool, 1)
	go func() {
		tick := time.NewTicker(watchEvery)
		defer tick.Stop()
		for !Full(dir) {
			select {
			case <-tick.C:
			case <-done:
				seen <- Full(dir)
				return
			}
		}
		seen <- true
	}()
	return sync.OnceValue(func() bool {
		close(done)
		return <-seen
	})
}
