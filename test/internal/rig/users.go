package rig

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/sandbox"
)

// AsEachUser runs a test on a forge of this user's and, if that is root, on another of an ordinary one.
func AsEachUser(t *testing.T, test func(*testing.T, *Forge), flags ...string) {
	t.Parallel()
	for _, uid := range slices.Compact([]int{os.Getuid(), map[bool]int{true: 65534, false: os.Getuid()}[os.Getuid() == 0]}) {
		t.Run(fmt.Sprint("uid ", uid), func(t *testing.T) {
			t.Parallel()
			dir, err := os.MkdirTemp("", "bailey-runs-") //nolint:usetesting // another user cannot enter the test's own folder
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = sandbox.RemoveAll(dir) })
			f := New(t, dir, flags...)
			if uid != os.Getuid() {
				if err := os.Chown(dir, uid, uid); err != nil {
					t.Fatal(err)
				}
				f.Prepare = func(cmd *exec.Cmd) {
					cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
				}
			}
			f.Start()
			test(t, f)
		})
	}
}
