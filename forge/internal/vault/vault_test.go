package vault

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASecretOpensOnlyWithItsKeyAndLabel(t *testing.T) {
	dir, other, damaged := t.TempDir(), t.TempDir(), t.TempDir()
	sealed, err := In(dir).Seal("model a", "open sesame")
	if err != nil || bytes.Contains(sealed, []byte("sesame")) {
		t.Fatalf("sealed as %q, %v", sealed, err)
	}
	if secret, err := In(dir).Open("model a", sealed); secret != "open sesame" {
		t.Fatalf("after a restart: %q, %v", secret, err)
	}
	if info, err := os.Stat(filepath.Join(dir, KeyFile)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the key's file: %v, %v", info, err)
	}
	if _, err := In(other).Seal("model a", "another"); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(damaged, KeyFile), []byte("short"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		dir, label string
		sealed     []byte
		want       string
	}{
		{dir, "model b", sealed, "does not open"},
		{dir, "model a", sealed[:5], "does not open"},
		{dir, "model a", append([]byte{2}, sealed[1:]...), "newer Bailey"},
		{other, "model a", sealed, "does not open"},
		{damaged, "model a", sealed, "is damaged"},
		{t.TempDir(), "model a", sealed, "is missing"},
	} {
		if _, err := In(c.dir).Open(c.label, c.sealed); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}
