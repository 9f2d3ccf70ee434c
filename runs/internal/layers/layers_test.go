package layers

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

// archive takes entries such as "folder/", "file=content", "link->target" and "link=>original".
func archive(entries ...string) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, entry := range entries {
		header, content := &tar.Header{Name: entry, Typeflag: tar.TypeDir, Mode: 0o6111, Uid: 7}, ""
		if name, target, ok := strings.Cut(entry, "->"); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeSymlink
		} else if name, target, ok := strings.Cut(entry, "=>"); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeLink
		} else if !strings.HasSuffix(entry, "/") {
			header.Name, content, _ = strings.Cut(entry, "=")
			header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
		}
		_ = w.WriteHeader(header)
		_, _ = w.Write([]byte(content))
	}
	w.Close()
	return data.Bytes()
}

func request(stored ...[]byte) Request {
	r := Request{Limit: 1 << 20}
	for _, data := range stored {
		r.Layers = append(r.Layers, Layer{Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(data)), Size: int64(len(data))})
	}
	return r
}

func unpack(dir string, stored ...[]byte) error {
	return request(stored...).unpack(dir, bytes.NewReader(slices.Concat(stored...)))
}

// list describes the files and links below a folder, as archive takes them.
func list(dir string) string {
	found := map[string]bool{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		name, _ := filepath.Rel(dir, path)
		if target, err := os.Readlink(path); err == nil {
			found[name+"->"+target] = true
		} else if content, _ := os.ReadFile(path); !entry.IsDir() {
			found[name+"="+string(content)] = true
		}
		return nil
	})
	return strings.Join(slices.Sorted(maps.Keys(found)), " ")
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func TestLayersStack(t *testing.T) {
	for name, c := range map[string]struct{ lower, upper, want string }{
		"replace":                    {"a=1 b/c=2 d=3", "./a=4 b=5 d/ d/e=6", "a=4 b=5 d/e=6"},
		"whiteout":                   {"a=1 b/c=2 d=3", ".wh.a .wh.b .wh.none", "d=3"},
		"whiteout spares its layer":  {"a/b=1", "a/c=2 .wh.a", "a/c=2"},
		"opaque, in any order":       {"a/b=1 a/c/d=2 e=3", "a/c/new=4 a/.wh..wh..opq a/f=5", "a/c/new=4 a/f=5 e=3"},
		"whiteout of a link":         {"a/b=1 l->a", ".wh.l", "a/b=1"},
		"through an absolute link":   {"run/ var/run->/run", "var/run/a=1", "run/a=1 var/run->/run"},
		"over a link":                {"a=1 l->a", "l=2", "a=1 l=2"},
		"over one of two hard links": {"a=1 b=>a c=>/a", "a=2", "a=2 b=1 c=1"},
	} {
		dir := t.TempDir()
		encoder, _ := zstd.NewWriter(nil)
		err := unpack(dir, gzipped(archive(strings.Fields(c.lower)...)), encoder.EncodeAll(archive(strings.Fields(c.upper)...), nil), archive())
		if got := list(dir); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestNoSetIDBitIsKept(t *testing.T) {
	dir := t.TempDir()
	if err := unpack(dir, archive("a=1")); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(dir + "/a"); err != nil || info.Mode()&^0o011 != 0o700 {
		t.Errorf("%v, %v", info.Mode(), err)
	}
}

func TestBadLayersAreRefused(t *testing.T) {
	whole := gzipped(archive("a=" + strings.Repeat("content", 1000)))
	for want, stored := range map[string][]byte{
		"leads outside":             archive("../a=1"),
		"leads outside the image":   archive("a=>../b"),
		"names no file":             archive("a/.wh..."),
		"unexpected EOF":            whole[:len(whole)/2],
		"invalid tar header":        bytes.Repeat([]byte("text"), 1000),
		"past the limit of 1.0 MiB": gzipped(archive("a=" + strings.Repeat("0", 2<<20))),
		"past the limit":            archive(slices.Repeat([]string{"a/"}, 300)...),
	} {
		if err := unpack(t.TempDir(), stored); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := request(archive("a=1")).unpack(t.TempDir(), bytes.NewReader(archive("a=2"))); err == nil || !strings.Contains(err.Error(), "do not match its digest") {
		t.Errorf("other bytes gave %v", err)
	}
}

func TestNoLayerReachesOutside(t *testing.T) {
	top := t.TempDir()
	outside := filepath.Join(top, "outside")
	if err := os.Mkdir(outside, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(outside+"/a", []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	names := rapid.SampledFrom([]string{"a", "l", "l/a", "l/l", "l/.wh.a", "l/.wh..wh..opq", ".wh.l", "l/../outside/a", "../outside/a", outside + "/a"})
	targets := rapid.SampledFrom([]string{outside, outside + "/a", "../outside", "../outside/a", "..", "l", "l/a", "a"})
	entries := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		target := targets.Draw(t, "target")
		return names.Draw(t, "name") + rapid.SampledFrom([]string{"/", "=new", "->" + target, "=>" + target}).Draw(t, "kind")
	}), 1, 4)
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(top, "image") //nolint:usetesting // it must lie beside the folder that it may not reach
		defer os.RemoveAll(dir)
		_ = unpack(dir, archive(entries.Draw(t, "lower")...), archive(entries.Draw(t, "upper")...)) // it may refuse
		mine, _ := os.Stat(outside + "/a")
		linked, _ := os.Lstat(dir + "/a")
		if got := list(outside); got != "a=mine" || os.SameFile(mine, linked) {
			t.Fatalf("the folder outside holds %q, or has a link inside", got)
		}
	})
}
