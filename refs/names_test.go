package refs

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"pgregory.net/rapid"
)

func TestNamesAgreeWithGit(t *testing.T) {
	t.Parallel()
	git := gittest.Dir(t.TempDir())
	agree := func(t gittest.T, name string) {
		if err, gitErr := CheckName(name), git.Command("", "check-ref-format", name).Run(); (err == nil) != (gitErr == nil) {
			t.Fatalf("%q: CheckName says %v, git says %v", name, err, gitErr)
		}
	}
	for _, odd := range "\x01\t\n ~^:?*[\\\x7f]!\"$'<|" {
		agree(t, Tags+"a"+string(odd)+"b")
	}
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SampledFrom([]string{"a", "é", "/", ".", ".lock", "@", "{", "-"})
		agree(t, Tags+strings.Join(rapid.SliceOfN(parts, 0, 5).Draw(t, "parts"), ""))
	})
}

func TestMisleadingNamesAreRefused(t *testing.T) {
	for _, branch := range []string{"HEAD", "head", "@", "-f", "refs/heads/main", strings.Repeat("ab", 20), "a\u202eb", "a\xff", strings.Repeat("x", 240)} {
		if err := CheckName(Heads + branch); err == nil {
			t.Errorf("%q passed", branch)
		}
	}
}

func FuzzName(f *testing.F) {
	f.Add("refs/heads/größe/x")
	f.Add("refs/../config")
	f.Fuzz(func(t *testing.T, name string) {
		// A name becomes a path, and the end of a line in packed-refs and in the protocol.
		if CheckName(name) == nil && (filepath.Clean(name) != name || !strings.HasPrefix(name, "refs/") || strings.ContainsAny(name, " \n\r\x00")) {
			t.Fatalf("%q passed", name)
		}
	})
}
