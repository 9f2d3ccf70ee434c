package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		err, want error
	}{
		{nil, nil},
		{&fs.PathError{Op: "write", Path: "a", Err: syscall.ENOSPC}, ErrFull},
		{fmt.Errorf("saving: %w", syscall.EDQUOT), ErrFull},
		{fmt.Errorf("saving: %w", ErrFull), ErrFull},
		{syscall.EIO, ErrFailing},
		{fmt.Errorf("%w: %w", durable.ErrUncertain, syscall.ENOSPC), ErrFailing},
		{Named("fatal: write error: No space left on device\n"), ErrFull},
		{Named("fatal: 'No space left on device' is not a valid name"), nil},
		{errors.New("a file named: no space left on device"), nil},
		{syscall.ENOENT, nil},
	} {
		if got := Explain(c.err); !errors.Is(got, c.want) || Trouble(c.err) != (c.want != nil) {
			t.Errorf("Explain(%v) = %v, want %v", c.err, got, c.want)
		}
	}
}

func TestADiskWithRoomIsNotFull(t *testing.T) {
	stop := Watch(t.TempDir())
	if stop() {
		t.Error("the disk was seen full")
	}
}
