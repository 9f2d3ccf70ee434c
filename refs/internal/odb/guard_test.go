package odb

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
)

var roomy = Limits{Bytes: 1 << 20, Objects: 1000, Blob: 1 << 20, Other: 1 << 16, Allowance: 1 << 22, Ratio: 1}

func gitPack(t testing.TB) string {
	git := gittest.Init(t, t.TempDir())
	git.Grow(t, 8)
	return git.Git(t, "", "pack-objects", "--all", "--stdout", "--delta-base-offset")
}

func TestGuardTakesExactlyOnePack(t *testing.T) {
	t.Parallel()
	pack, broken := gitPack(t), errors.New("the connection broke")
	// A client sends nothing after its pack until it has the answer, so one more read would hang.
	var copied strings.Builder
	if err := Guard(&copied, iotest.OneByteReader(io.MultiReader(strings.NewReader(pack), iotest.ErrReader(broken))), roomy); err != nil || copied.String() != pack {
		t.Fatalf("copied %d of %d bytes: %v", copied.Len(), len(pack), err)
	}
	for end := range len(pack) {
		if err := Guard(io.Discard, strings.NewReader(pack[:end]), roomy); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("a pack cut at %d of %d gave %v", end, len(pack), err)
		}
	}
	if err := Guard(io.Discard, io.MultiReader(strings.NewReader(pack[:100]), iotest.ErrReader(broken)), roomy); !errors.Is(err, broken) {
		t.Errorf("the pack was blamed for its connection: %v", err)
	}
}

func TestGuardHoldsEachLimit(t *testing.T) {
	t.Parallel()
	var p testPack
	p.add(object.KindTree, make([]byte, 100))
	p.addDelta(p.add(object.KindBlob, make([]byte, 1000)), 1000, 2000, bytes.Repeat(copyInstruction(0, 1000), 2))
	pack := p.bytes()
	exact := Limits{Bytes: int64(len(pack)), Objects: 3, Blob: 2000, Other: 100, Allowance: 3100}
	if err := Guard(io.Discard, bytes.NewReader(pack), exact); err != nil {
		t.Fatal(err)
	}
	for name, tighten := range map[string]func(*Limits){
		"bytes": func(l *Limits) { l.Bytes-- }, "objects": func(l *Limits) { l.Objects-- }, "delta": func(l *Limits) { l.Blob-- },
		"tree": func(l *Limits) { l.Other-- }, "expansion": func(l *Limits) { l.Allowance-- },
	} {
		limits := exact
		tighten(&limits)
		if err := Guard(io.Discard, bytes.NewReader(pack), limits); fault.KindOf(err) != fault.Limit {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzGuard(f *testing.F) {
	f.Add([]byte(gitPack(f)))
	f.Add([]byte(packMagic + "\x00\x00\x00\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var copied bytes.Buffer
		err := Guard(&copied, bytes.NewReader(data), roomy)
		if (err != nil && fault.KindOf(err) == fault.Internal) || !bytes.HasPrefix(data, copied.Bytes()) {
			t.Fatalf("copied %d bytes, and said %v", copied.Len(), err)
		}
	})
}
