package clone

import (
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
