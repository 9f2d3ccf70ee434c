package fulltext

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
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
func checkSegments(dir string) error {
	files, _ := os.ReadDir(dir) // Bleve makes the folder, or says why it cannot
	for _, file := range files {
		if path := filepath.Join(dir, file.Name()); strings.HasSuffix(path, ".zap") && !checksumHolds(path) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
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
	return nil
}
