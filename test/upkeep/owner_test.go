package upkeep

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestARefusalOfAccessNamesTheFix(t *testing.T) {
	t.Parallel()
	const nobody = 65534
	dir, err := os.MkdirTemp("", "bailey-owner-") //nolint:usetesting // another user cannot enter the test's own folder
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	f, isRoot := rig.New(t, dir), os.Geteuid() == 0
	f.Start()
	f.Stop()
	if err := errors.Join(os.Chmod(dir, 0o755), os.WriteFile(filepath.Join(dir, "closed"), nil, 0)); err != nil {
		t.Fatal(err)
	}
	ordinary := func(line string) rig.Result {
		cmd := f.Admin.Command(dir, rig.Binary(t), strings.Fields(line)...)
		if isRoot {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return rig.Run(t, cmd)
	}
	const serve = "serve --ssh 127.0.0.1:0 --http 127.0.0.1:0 --data data"
	ordinary("restore --data new closed").Refused("sudo cat closed | sudo -u ")

	if isRoot { // nobody else can make files of two users
		for _, line := range []string{serve, "rotate-key --data data", "backup --data data -"} {
			ordinary(line).Refused("belongs to the user root", "run this as root", "chown -R")
		}
		ordinary(serve+"/inner").Refused("belongs to the user root", "chmod o+x")
		if said := ordinary("doctor --data data").Stdout; !strings.Contains(said, "run this as root") {
			t.Errorf("doctor does not name the owner:\n%s", said)
		}
		rig.Run(t, exec.Command("chown", "-R", "65534", f.Data)).OK()
		for _, line := range []string{serve, "rotate-key --data data", "add-admin --data data other --key admin.key.pub", "restore --data data closed"} {
			bailey(t, f, strings.Fields(line)...).Refused("and you are root", "chown -R root")
		}
		bailey(t, f, "backup", "--data", "data", "copy").OK()
		ordinary("rotate-key --data data").OK() // a reader has left nothing of its own
		if err := os.Chown(filepath.Join(f.Data, "forge_key"), 0, 0); err != nil {
			t.Fatal(err)
		}
		ordinary(serve).Refused("forge_key belongs to the user root", "chown -R")
		rig.Run(t, exec.Command("chown", "-R", "65534", f.Data)).OK()
	}

	if err := os.Chmod(filepath.Join(f.Data, "forge_key"), 0); err != nil {
		t.Fatal(err)
	}
	ordinary(serve).Refused("forge_key: permission denied", "bailey doctor")
}
