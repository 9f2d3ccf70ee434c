package disk

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/bailey-forge/bailey/internal/failpoint"
)

const (
	reserveSize = 4 << 20
	// reserveSlice is how much is freed at a time, since whatever filled the disk takes the room that a write leaves over.
	reserveSlice = 128 << 10
)

// A Reserve is a file that holds room for a few small writes that must succeed on a full disk.
// It is safe for concurrent use.
type Reserve struct {
	Path string
	mu   sync.Mutex
}

// Spend calls write. For as long as that fails on a full disk, it shortens the file and calls it again.
func (r *Reserve) Spend(write func() error) error {
	for {
		err := write()
		if !errors.Is(Explain(err), ErrFull) || !r.shorten() {
			return err
		}
	}
}

func (r *Reserve) shorten() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	info, err := os.Stat(r.Path)
	if err != nil || info.Size() == 0 {
		return false
	}
	return os.Truncate(r.Path, max(info.Size()-reserveSlice, 0)) == nil
}

// Refill makes the file whole again, if it has been spent and the disk has room to spare.
func (r *Reserve) Refill() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if info, err := os.Stat(r.Path); err == nil && info.Size() == reserveSize {
		return nil
	}
	free, _, err := Space(filepath.Dir(r.Path))
	if err != nil || free < 2*reserveSize {
		return err
	}
	content := make([]byte, reserveSize)
	rand.Read(content) // a file system that compresses would keep zeros in no room at all
	return failpoint.WriteFile(r.Path, content)
}
