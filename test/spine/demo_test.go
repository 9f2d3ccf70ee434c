package spine

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestDemoPlaysToItsEnd(t *testing.T) {
	t.Parallel()
	demo := rig.New(t, t.TempDir()).Admin.Command(".", "../../scripts/demo")
	demo.Env = append(demo.Env, "PATH="+filepath.Dir(rig.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	said := rig.Run(t, demo).OK()
	ending := regexp.MustCompile(`(?s)Verified shipit.*kill (\d+)\n.*/login/\w+`).FindStringSubmatch(said)
	if ending == nil {
		t.Fatalf("the demo said:\n%s", said)
	}
	keeper, _ := strconv.Atoi(ending[1])
	if err := syscall.Kill(keeper, syscall.SIGTERM); err != nil {
		t.Errorf("the demo left no forge running: %v", err)
	}
}
