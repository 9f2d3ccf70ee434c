package fulltext

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/blevesearch/bleve/v2/index/scorch"
)

// The file that lists the segments is a bbolt database, whose first page carries a mark.
const (
	rootFile       = "root.bolt"
	rootMark       = 0xed0cdaed
	rootMarkOffset = 16
	rootLeastSize  = 4 * 4096
)

// checkSegments verifies the checksum that ends each segment, which Bleve writes but never reads.
// A crash can leave a segment unfinished, and unlisted. So a bad one is removed, and Bleve fails to open only if it needed that one.
func checkSegments(dir string) (verified map[string]fileState, err error) {
	verified = map[string]fileState{}
	files, _ := os.ReadDir(dir) // Bleve makes the folder, or says why it cannot
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		if !strings.HasSuffix(path, ".zap") {
			continue
		}
		if verified[path], _ = stateOf(path); !checksumHolds(path) {
			if err := os.Remove(path); err != nil {
				return nil, err
			}
		}
	}
	return verified, nil
}

func checksumHolds(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	sum, stored := crc32.NewIEEE(), uint32(0)
	_, err = io.CopyN(sum, file, info.Size()-crc32.Size)
	return err == nil && binary.Read(file, binary.BigEndian, &stored) == nil && stored == sum.Sum32()
}

// Check is a quick look at whether the files were removed or overwritten while the index was open.
// Bleve maps them into memory, and would not survive that.
func (x *Index) Check() error {
	file, err := os.Open(filepath.Join(x.dir, rootFile))
	if err != nil {
		return err
	}
	defer file.Close()
	var mark [4]byte
	if _, err := file.ReadAt(mark[:], rootLeastSize-int64(len(mark))); err != nil {
		return fmt.Errorf("%s is cut short: %w", rootFile, err)
	}
	if _, err := file.ReadAt(mark[:], rootMarkOffset); err != nil || binary.NativeEndian.Uint32(mark[:]) != rootMark {
		return fmt.Errorf("%s has been overwritten", rootFile)
	}
	return x.checkMapped()
}

// checkMapped verifies each segment in use that is new, or has been written to since it was verified.
func (x *Index) checkMapped() error {
	reader, err := x.engine.Reader()
	if err != nil {
		return err
	}
	defer reader.Close()
	verified := map[string]fileState{}
	for _, s := range reader.(*scorch.IndexSnapshot).Segments() {
		persisted, ok := s.Segment().(interface{ Path() string })
		if !ok {
			continue
		}
		path := persisted.Path()
		state, exists := stateOf(path)
		if exists && state != x.verified[path] && !checksumHolds(path) {
			// Removing a file spoils no mapping of it, and a merge may do so at any moment.
			if _, exists = stateOf(path); exists {
				return fmt.Errorf("%s has been overwritten", filepath.Base(path))
			}
		}
		verified[path] = state
	}
	x.verified = verified
	return nil
}

type fileState struct{ size, modified int64 }

func stateOf(path string) (fileState, bool) {
	info, err := os.Stat(path)
	if err != nil {
		return fileState{}, false
	}
	return fileState{info.Size(), info.ModTime().UnixNano()}, true
}
