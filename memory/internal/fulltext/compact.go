package fulltext

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/blevesearch/bleve/v2/index/scorch"
)

// maxMergeRounds is ample, since each merges ten segments into one.
const maxMergeRounds = 8

// Compact is [Index.Flush], after which no file has a term that only removed documents had.
func (x *Index) Compact(stamp int) error {
	engine := x.engine.(*scorch.Scorch)
	for range maxMergeRounds {
		// Bleve drops those terms when it merges segments, and it merges none unless there are two.
		x.Put(Document{Key: 1, Field: "filler"})
		if err := x.Flush(stamp); err != nil {
			return err
		}
		if err := engine.ForceMerge(context.Background(), nil); err != nil {
			return err
		}
		snapshot := engine.CopyReader().(*scorch.IndexSnapshot)
		if !slices.ContainsFunc(snapshot.Segments(), func(s *scorch.SegmentSnapshot) bool { return s.LiveSize() < s.FullSize() }) {
			return x.replaceBy(snapshot)
		}
		if err := snapshot.CloseCopyReader(); err != nil {
			return err
		}
	}
	return errors.New("the text index does not merge its segments")
}

// replaceBy leaves only a snapshot's files, since Bleve removes the older ones in its own time.
func (x *Index) replaceBy(snapshot *scorch.IndexSnapshot) error {
	copied := x.dir + ".new"
	err := os.RemoveAll(copied)
	if err == nil {
		err = snapshot.CopyTo(folder(copied))
	}
	if err := errors.Join(err, snapshot.CloseCopyReader()); err != nil {
		return err
	}
	if err := x.Close(); err != nil {
		return err
	}
	if err := os.RemoveAll(x.dir); err != nil {
		return err
	}
	if err := os.Rename(copied, x.dir); err != nil {
		return err
	}
	reopened, err := Open(x.dir)
	if err == nil {
		*x = *reopened
	}
	return err
}

// folder is where Bleve copies a snapshot's files.
type folder string

func (f folder) GetWriter(path string) (io.WriteCloser, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(string(f), filepath.Base(path)), os.O_RDWR|os.O_CREATE, 0o600)
}
