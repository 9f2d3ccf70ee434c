package odb

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
)

func TestMain(m *testing.M) { proof.Main(m) }

func open(t testing.TB, git gittest.Dir, cache int) *Dir {
	d := gittest.Must(Open(filepath.Join(string(git), "objects"), NewCache(cache)))
	t.Cleanup(d.Close)
	return d
}

// checkObject relies on the hash: content that has the right one is what git stored.
func checkObject(t gittest.T, d *Dir, id object.ID) {
	t.Helper()
	statKind, size, statErr := d.Stat(id)
	kind, data, err := d.Read(id)
	if err = errors.Join(statErr, err); err != nil || object.Sum(kind, data) != id || statKind != kind || size != int64(len(data)) || !d.Has(id) {
		t.Fatalf("%s reads as a %s of %d bytes, and stats as a %s of %d: %v", id, kind, len(data), statKind, size, err)
	}
	stream := gittest.Must(d.Open(id))
	defer stream.Close()
	if !bytes.Equal(gittest.Must(io.ReadAll(stream)), data) {
		t.Fatalf("%s streams other content than it reads", id)
	}
}

func TestReadsWhateverGitWrites(t *testing.T) {
	t.Parallel()
	source := gittest.Init(t, t.TempDir())
	source.Grow(t, 60)
	ids := source.IDs(t, "", "rev-list", "--objects", "main")
	for name, how := range map[string]struct{ pack, take string }{
		"loose":            {"", "unpack-objects"},
		"deltas by offset": {"--delta-base-offset --no-reuse-delta", "index-pack --stdin"},
		"deltas by ID":     {"", "index-pack --stdin"},
		"not compressed":   {"--compression=0 --no-reuse-object", "index-pack --stdin"},
		"large offsets":    {"--delta-base-offset", "index-pack --stdin --index-version=2,4096"},
	} {
		t.Run(name, func(t *testing.T) {
			git := gittest.Init(t, t.TempDir())
			readers := []*Dir{open(t, git, 0), open(t, git, 8<<10), open(t, git, 1<<20)} // before the objects arrive
			git.Git(t, source.Git(t, "", strings.Fields("pack-objects --all --stdout "+how.pack)...), strings.Fields(how.take)...)
			for _, d := range readers {
				for _, id := range ids {
					checkObject(t, d, id)
				}
				if _, _, err := d.Read(object.ID{1}); !object.IsMissing(err) || d.cache.size > d.cache.limit {
					t.Errorf("an absent object gave %v, and the cache holds %d bytes", err, d.cache.size)
				}
			}
		})
	}
}

func TestReadsGoOnWhenAPackIsRemoved(t *testing.T) {
	t.Parallel()
	git := gittest.Init(t, t.TempDir())
	var p testPack
	id := p.add(object.KindBlob, bytes.Repeat([]byte("content "), 1e4))
	git.Git(t, string(p.bytes()), "index-pack", "--stdin")
	d := open(t, git, 0)
	gittest.Must(0, os.RemoveAll(filepath.Join(string(git), "objects", "pack")))
	stream := gittest.Must(d.Open(id))
	defer stream.Close()
	if gittest.Must(0, d.Rescan()); d.Has(id) || len(gittest.Must(io.ReadAll(stream))) != 8e4 {
		t.Error("the pack must be forgotten, and its open stream must still be whole")
	}
	d.Close()
	if _, _, err := d.Read(id); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a closed folder gave %v", err)
	}
}

func FuzzLoose(f *testing.F) {
	f.Add([]byte("blob 3\x00abc"))
	f.Add([]byte("tree 99999999999\x00"))
	f.Add([]byte("commit 1\x00longer"))
	d := gittest.Must(Open(f.TempDir(), NewCache(0)))
	gittest.Must(0, os.Mkdir(filepath.Dir(d.LoosePath(object.ID{})), 0o700))
	f.Fuzz(func(t *testing.T, inflated []byte) {
		gittest.Must(0, os.WriteFile(d.LoosePath(object.ID{}), deflate(inflated), 0o600))
		kind, data, err := d.Read(object.ID{})
		header, content, _ := bytes.Cut(inflated, []byte{0})
		if err == nil && (!bytes.Equal(data, content) || !bytes.HasPrefix(header, []byte(kind.String()+" "))) {
			t.Fatalf("read a %s, %q", kind, data)
		}
	})
}

func FuzzIndex(f *testing.F) {
	git := gittest.Init(f, f.TempDir())
	var p testPack
	first := p.add(object.KindBlob, []byte("first"))
	p.add(object.KindBlob, []byte("second"))
	git.Git(f, string(p.bytes()), "index-pack", "--stdin", "--index-version=2,12")
	f.Add(bytes.Clone(open(f, git, 0).Packs()[0].index))
	f.Fuzz(func(t *testing.T, data []byte) {
		x := index(data)
		if !x.valid() {
			return
		}
		for i := range x.count() {
			x.offsetOf(object.ID(x.id(i)))
		}
		if _, found := x.offsetOf(first); found && !bytes.Contains(data, first[:]) {
			t.Fatal("found an object that is not there")
		}
	})
}
