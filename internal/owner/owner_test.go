package owner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestOnlyTheOwnerPasses(t *testing.T) {
	const stranger = 54321
	dir, me := t.TempDir(), os.Geteuid()
	for _, err := range []error{os.WriteFile(filepath.Join(dir, "key"), nil, 0o600), Check(me, dir, "key", "missing"), Check(stranger, dir, "missing"), Check(stranger, filepath.Join(dir, "missing"))} {
		if err != nil {
			t.Error(err)
		}
	}
	said := fmt.Sprint(Check(stranger, dir, "key"))
	for _, want := range []string{"belongs to the user " + Name(me), "run this as " + Name(me), "chown -R " + Name(stranger)} {
		if !strings.Contains(said, want) {
			t.Errorf("%q lacks %q", said, want)
		}
	}
}
