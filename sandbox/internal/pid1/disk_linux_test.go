package pid1

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

func TestASlowWalkHidesNoMemory(t *testing.T) {
	const size = 1 << 20
	memfd, err := unix.MemfdCreate("hoard", unix.MFD_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(memfd)
	if err := unix.Fallocate(memfd, 0, 0, size); err != nil {
		t.Fatal(err)
	}
	d := newDiskWatch(&wire.Plan{Disk: size})
	d.inside = func() []string {
		time.Sleep(2 * longestSearchPause / pausePerWalk)
		return []string{"/proc/self"}
	}
	d.nextWalk, d.nextSearch = time.Now().Add(time.Hour), time.Time{}
	if d.exceeded(0) || d.inMemory.Load() != size {
		t.Errorf("it counts %d bytes of disk and %d of memory", d.used, d.inMemory.Load())
	}
	if rest := time.Until(d.nextSearch); rest > longestSearchPause {
		t.Errorf("the next search is in %s", rest)
	}
}
