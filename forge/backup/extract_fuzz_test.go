package backup

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/bailey-forge/bailey/forge/datadir"
)

// The name and type of an entry are arguments of their own, since tar's checksum turns away nearly every changed header.
func FuzzABackupWritesOnlyWhatBelongsInItsFolder(f *testing.F) {
	for _, name := range []string{"vault.key", "../outside", "/outside", "lock", "repos/a/HEAD", "repos/a/hooks/update", "repos/a/../../lock"} {
		f.Add(name, byte(tar.TypeReg), []byte{})
	}
	f.Add("link", byte(tar.TypeSymlink), []byte("more"))
	f.Fuzz(func(t *testing.T, name string, kind byte, more []byte) {
		var saved bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&saved, gzip.NoCompression)
		w := writer{archive: tar.NewWriter(zipped)}
		_ = w.entry(manifestName, 2, time.Time{}, strings.NewReader("{}"))
		_ = w.archive.WriteHeader(&tar.Header{Typeflag: kind, Name: name, Linkname: ".."})
		_ = w.archive.Flush()
		_, _ = zipped.Write(more)
		zipped.Close()

		around := t.TempDir()
		data := filepath.Join(around, "machine", "data")
		r, err := open(&saved)
		if err != nil {
			t.Fatal(err)
		}
		_ = r.extract(t.Context(), data)
		err = filepath.WalkDir(around, func(path string, entry fs.DirEntry, _ error) error { // a path may be too long to visit
			if entry.IsDir() {
				return nil
			}
			name, inside := strings.CutPrefix(path, data+"/")
			top, rest, _ := strings.Cut(name, "/")
			_, inRepo, _ := strings.Cut(rest, "/")
			steersGit := strings.HasPrefix(inRepo, "hooks/") || inRepo == "config" || inRepo == "objects/info/alternates"
			if !inside || !entry.Type().IsRegular() || isLeftOut(top) || top == datadir.ReposDir && steersGit {
				t.Errorf("it wrote %s", path)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
