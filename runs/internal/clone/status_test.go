package clone

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func FuzzAPathSurvivesTheStatus(f *testing.F) {
	f.Add("a name\nwith  spaces", "# branch.oid x")
	f.Fuzz(func(t *testing.T, path, noise string) {
		_, _ = parseStatus([]string{noise}) // must not panic
		id := strings.Repeat("1", 40) + " "
		s, err := parseStatus([]string{"1 .D N... 100644 100644 000000 " + id + id + path, "u AA N... 000000 100644 100644 100644 " + id + id + id + path})
		if err != nil || s.changes[0].path != path || !s.changes[0].gone || s.changes[1].gone ||
			string(s.changes[1].stages) != "100644 "+id+"2\t"+path+"\x00100644 "+id+"3\t"+path+"\x00" {
			t.Errorf("got %+v: %v", s, err)
		}
	})
}

func TestGitsStateHoldsNoConfigAndNoHook(t *testing.T) {
	for _, name := range []string{"config", "hooks/post-checkout", "rebase-merge/../config", "/MERGE_HEAD", "rebase-merge/.git/x", "MERGE_HEADS"} {
		if IsGitFile(name) {
			t.Errorf("it may hold %s", name)
		}
	}
}

func TestTheListingMayComeInAnyPieces(t *testing.T) {
	const plain, link, module, other = "H 100644 1 0\ta\x00", "H 120000 2 0\tb\x00", "H 160000 3 0\tc\x00", "? H 10\x00"
	for size := 1; size < 40; size++ {
		var lines unusualLines
		for piece := range slices.Chunk([]byte(other+plain+module+link), size) {
			_, _ = lines.Write(piece)
		}
		if string(lines.kept) != other+module {
			t.Errorf("in pieces of %d it keeps %q", size, lines.kept)
		}
	}
}

// The comment on init says why this matters.
func TestNoImportDelaysInit(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name := range strings.FieldsSeq(string(output)) {
		if name == "regexp" || name == "net" || name == "crypto" || (strings.Contains(name, ".") && !strings.HasSuffix(name, "/oid") && !strings.HasSuffix(name, "/clone")) {
			t.Errorf("the package depends on %s", name)
		}
	}
}
