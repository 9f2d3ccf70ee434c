package durable

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func mustBeEmpty(t *testing.T, scratch string) {
	t.Helper()
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestBatchWritesLinksAndMakesFolders(t *testing.T) {
	dir, scratch := t.TempDir(), t.TempDir()
	source, linked, written := filepath.Join(dir, "source"), filepath.Join(dir, "a/linked"), filepath.Join(dir, "b/c/written")
	if err := WriteFile(source, []byte("one")); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"first", "again"} {
		b := NewBatch(scratch)
		b.Link(source, linked)
		b.Then()
		b.Write(written, []byte(text))
		if err := b.Commit(); err != nil || content(linked) != "one" || content(written) != text {
			t.Fatalf("got %q and %q: %v", content(linked), content(written), err)
		}
	}
	if info, _ := os.Stat(written); info.Mode() != 0o600 {
		t.Errorf("the file has mode %v", info.Mode())
	}
	mustBeEmpty(t, scratch)
}

func TestAFailedStageStopsTheNext(t *testing.T) {
	dir, scratch := t.TempDir(), t.TempDir()
	absent, last := filepath.Join(dir, "absent/file"), filepath.Join(dir, "last")
	for name, c := range map[string]struct {
		stage     func(*Batch)
		uncertain bool
	}{
		"link":   {func(b *Batch) { b.Link(absent, filepath.Join(dir, "link")) }, false},
		"rename": {func(b *Batch) { b.Write(dir, nil) }, false},
		"sync":   {func(b *Batch) { b.Confirm(absent) }, true},
	} {
		b := NewBatch(scratch)
		b.Marker(filepath.Join(scratch, "marker"))
		c.stage(b)
		b.Then()
		b.Write(last, []byte("too early"))
		if err := b.Commit(); err == nil || errors.Is(err, ErrUncertain) != c.uncertain || content(last) != "" {
			t.Errorf("a failed %s gave %v, and left %q", name, err, content(last))
		}
		if stayed := os.Remove(filepath.Join(scratch, "marker")) == nil; stayed != c.uncertain {
			t.Errorf("after a failed %s, the marker stayed: %v", name, stayed)
		}
		mustBeEmpty(t, scratch)
	}
}
