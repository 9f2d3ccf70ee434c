package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestRemoveAllClearsWhatASandboxLeft(t *testing.T) {
	workspace, outside := folder(t), folder(t)
	kept := write(t, outside, "kept", "")
	expect(t, Spec{Workspace: workspace, Command: shell("mkdir -p a/b hoisted-1/x; mkfifo a/fifo; ln -s " + outside + " a/b/link; chmod 0 a/b a")}, "")
	// Deeper than any path may be long, with every folder locked.
	dir, err := unix.Open(workspace, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	for range 2500 {
		check(t, errors.Join(err, unix.Mkdirat(dir, "d", 0o700)))
		parent := dir
		dir, err = unix.Openat(parent, "d", unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		check(t, errors.Join(unix.Fchmod(parent, 0), unix.Close(parent)))
	}
	check(t, errors.Join(unix.Close(dir), RemoveAll(workspace)))

	if _, err := os.Lstat(workspace); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the workspace is still there: %v", err)
	}
	if info, err := os.Stat(filepath.Dir(kept)); err != nil || info.Mode().Perm() != 0o755 {
		t.Errorf("the linked folder: %v, %v", info, err)
	}
	_, err = os.Stat(kept)
	check(t, err)
}

func TestOwnChangesNoOwnerOutsideItsPath(t *testing.T) {
	workspace, outside := folder(t), filepath.Join(t.TempDir(), "outside")
	check(t, errors.Join(os.WriteFile(outside, nil, 0o600), os.Symlink(outside, workspace+"/soft")))
	check(t, Native{}.Own(workspace))
	check(t, os.Link(outside, workspace+"/hard"))
	if err := (Native{}).Own(workspace); (err != nil) != isRoot() {
		t.Errorf("with a hard link: %v", err)
	}
	var stat unix.Stat_t
	if check(t, unix.Stat(outside, &stat)); int(stat.Uid) != os.Geteuid() {
		t.Errorf("the file outside now belongs to %d", stat.Uid)
	}
}

func TestAWorkspaceOfAnotherUserIsRefused(t *testing.T) {
	uid, _ := hostOwner()
	if _, err := newPlan(Spec{Command: shell(""), Workspace: folder(t)}, uid+1); err == nil || !strings.Contains(err.Error(), "belongs to user") {
		t.Error(err)
	}
}
