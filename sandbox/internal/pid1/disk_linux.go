package pid1

import (
	"bytes"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/sandbox/internal/tree"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

const (
	blockSize    = 512
	smallestFile = 4096 // so that empty files cannot use up the host's inodes

	shortestPause = 500 * time.Millisecond
	pausePerWalk  = 100 // routine walks take at most a hundredth of a core
	// Nothing but the search of descriptors finds a memfd, so a sandbox must not put that off by making it slow.
	longestSearchPause = 5 * time.Second
)

// A diskWatch measures the writable host folders. Walking them is slow, so it does that rarely,
// and at once when the file system has lost more free space than the sandbox had left.
type diskWatch struct {
	limit    int64
	folders  []string
	inside   func() []string // lists the sandbox's processes
	inMemory atomic.Int64    // in memfds, which turn up in the search for deleted files

	mu         sync.Mutex
	devices    map[uint64]bool // of the folders
	used       int64           // at the last walk
	free       int64           // the most seen since
	nextWalk   time.Time
	nextSearch time.Time
}

func newDiskWatch(plan *wire.Plan) *diskWatch {
	first := time.Now().Add(shortestPause)
	d := &diskWatch{limit: plan.Disk, inside: processes, devices: map[uint64]bool{}, nextWalk: first, nextSearch: first}
	for _, entry := range plan.Entries {
		if entry.Kind == wire.Writable {
			d.folders = append(d.folders, entry.Path)
		}
	}
	d.free = d.freeSpace()
	return d
}

// exceeded takes the bytes known to have been written, if any. Free space alone can mislead, as
// others on the host delete files.
func (d *diskWatch) exceeded(written int64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	free, began := d.freeSpace(), time.Now()
	d.free = max(d.free, free)
	if d.used+max(d.free-free, written) >= d.limit || began.After(d.nextWalk) {
		d.used, d.free = d.walk()+d.searchDescriptors(), free
		d.nextWalk = time.Now().Add(pauseAfter(began))
	} else if began.After(d.nextSearch) {
		d.searchDescriptors()
	}
	return d.used >= d.limit
}

func pauseAfter(began time.Time) time.Duration {
	return max(shortestPause, pausePerWalk*time.Since(began))
}

func (d *diskWatch) freeSpace() (total int64) {
	for _, folder := range d.folders {
		var stat syscall.Statfs_t
		must("measure "+folder, syscall.Statfs(folder, &stat))
		total += int64(stat.Bfree)*stat.Bsize + int64(min(stat.Ffree, 1<<40))*smallestFile
	}
	return total
}

type fileID struct{ device, inode uint64 }

// A sizeTotal adds up files, each once however many names or descriptors it has.
type sizeTotal struct {
	bytes int64
	seen  map[fileID]bool
}

func (t *sizeTotal) add(stat *syscall.Stat_t) {
	if stat.Nlink != 1 && !tree.IsFolder(stat) {
		id := fileID{stat.Dev, stat.Ino}
		if t.seen[id] {
			return
		}
		t.seen[id] = true
	}
	t.bytes += max(stat.Blocks*blockSize, smallestFile)
}

func (d *diskWatch) walk() int64 {
	disk := sizeTotal{seen: map[fileID]bool{}}
	for _, folder := range d.folders {
		err := tree.Walk(folder, func(_ int, _ string, stat *syscall.Stat_t) error {
			d.devices[stat.Dev] = true
			disk.add(stat)
			return nil
		})
		if errors.Is(err, tree.ErrTooDeep) {
			return d.limit // what cannot be measured counts as full
		}
		must("measure "+folder, err)
	}
	return disk.bytes
}

// searchDescriptors returns the space of deleted files, which they keep while they are open.
func (d *diskWatch) searchDescriptors() int64 {
	began, disk, memory := time.Now(), sizeTotal{seen: map[fileID]bool{}}, sizeTotal{seen: map[fileID]bool{}}
	var stat syscall.Stat_t
	for _, process := range d.inside() {
		_, folder := inspect(process)
		for _, fd := range numbered(folder + "/fd") {
			switch {
			case syscall.Stat(fd, &stat) != nil || stat.Nlink > 0:
			case d.devices[stat.Dev]:
				disk.add(&stat)
			case isUnmappedMemfd(fd, folder, &stat):
				memory.add(&stat)
			}
		}
	}
	d.inMemory.Store(memory.bytes)
	d.nextSearch = time.Now().Add(min(pauseAfter(began), longestSearchPause))
	return disk.bytes
}

// isUnmappedMemfd leaves out a mapped one, whose pages the process's own figures hold.
func isUnmappedMemfd(fd, process string, stat *syscall.Stat_t) bool {
	target := make([]byte, len("/memfd:"))
	if _, err := syscall.Readlink(fd, target); err != nil || string(target) != "/memfd:" {
		return false
	}
	return !bytes.Contains(readTable(process+"/maps"), []byte(" "+strconv.FormatUint(stat.Ino, 10)+" "))
}
