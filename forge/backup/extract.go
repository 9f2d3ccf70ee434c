package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

const maxManifest = 64 << 10

var errNoBackup = fault.New(fault.Invalid, "that is not a Bailey backup").Hint("give a file that `bailey backup` wrote")

// damaged is the refusal of a backup that cannot be what write wrote.
func damaged(cause error) error {
	return fault.New(fault.Invalid, "the backup is damaged: %s", fault.CauseOf(cause)).Hint("nothing was restored; copy the file again, or use an earlier backup")
}

// reader is a backup whose manifest has been read.
type reader struct {
	Summary
	zipped  io.Reader
	archive *tar.Reader
}

// open refuses what is no backup, or one in a later format.
func open(in io.Reader) (*reader, error) {
	zipped, err := gzip.NewReader(in)
	if err != nil {
		return nil, errNoBackup
	}
	r := &reader{zipped: zipped, archive: tar.NewReader(zipped)}
	header, err := r.archive.Next()
	if err != nil {
		return nil, errNoBackup.WithCause("that is not a Bailey backup, or it is damaged: %v", err)
	} else if header.Name != manifestName {
		return nil, errNoBackup
	}
	var m manifest
	saved, err := io.ReadAll(io.LimitReader(r.archive, maxManifest))
	if err != nil {
		return nil, damaged(err)
	}
	if err := refs.DecodeVersioned(saved, version, &m); fault.KindOf(err) == fault.Conflict {
		return nil, fmt.Errorf("cannot read the backup: %w", err)
	} else if err != nil {
		return nil, damaged(err)
	}
	r.Taken = m.Taken
	return r, nil
}

// extract writes the files into an empty folder, and syncs none. They are sound only if it succeeds.
func (r *reader) extract(ctx context.Context, dir string) error {
	for ctx.Err() == nil {
		header, err := r.archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum is at the very end. Tar pads an archive with less than this.
			if _, err := io.CopyN(io.Discard, r.zipped, 1<<20); err == nil {
				return damaged(errors.New("it goes on after its end"))
			} else if !errors.Is(err, io.EOF) {
				return damaged(err)
			}
			return nil
		} else if err != nil {
			return damaged(err)
		}
		if header.Typeflag != tar.TypeReg || !belongs(header.Name) {
			return damaged(fmt.Errorf("no backup holds an entry like %q", header.Name))
		}
		if err := r.extractFile(header, dir); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func belongs(name string) bool {
	parts := strings.SplitN(name, "/", 3)
	if !fs.ValidPath(name) || isLeftOut(parts[0]) {
		return false
	}
	return parts[0] != datadir.ReposDir || len(parts) == 3 && refs.InBackup(parts[2])
}

func (r *reader) extractFile(header *tar.Header, dir string) error {
	if free, _, err := disk.Space(dir); err == nil && uint64(header.Size) > free {
		return fault.New(fault.Limit, "the backup needs more room than the %s that are left", humanize.IBytes(free)).Hint("restore it on a larger disk")
	}
	path := filepath.Join(dir, header.Name)
	var file *os.File
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if errors.Is(err, fs.ErrExist) {
		return damaged(fmt.Errorf("it holds %q twice", header.Name))
	} else if err != nil {
		return err
	}
	err = failpoint.Do("write", path, func() error {
		_, err := io.Copy(file, source{r.archive})
		return err
	})
	r.Bytes += header.Size
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, header.ModTime)
}

// source marks the errors of the archive, so that they are not taken for trouble with the disk that it is copied to.
type source struct{ io.Reader }

func (s source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}
