package http

import (
	"crypto/rand"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func onHost(t *testing.T, f *rig.Forge, args ...string) rig.Result {
	return rig.Run(t, f.Admin.Command(f.Dir, rig.Binary(t), append(args, "--data", f.Data)...))
}

func TestWhatIsChangedOnTheHostIsAudited(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	rescuer := f.Stranger("rescuer")
	onHost(t, f, "add-admin", "rescuer", "--key", rescuer.Key+".pub").Refused("already running")
	f.Stop()
	onHost(t, f, "add-admin", "admin", "--key", rescuer.Key+".pub").Refused("is taken")
	onHost(t, f, "add-admin", "rescuer", "--key", rescuer.Key).Refused("private key")
	onHost(t, f, "add-admin", "rescuer", "--key", rescuer.Key+".pub").OK()
	onHost(t, f, "rotate-key").OK()
	onHost(t, f, "backup", "forge.tar.gz").OK()
	f.Data += "-restored"
	onHost(t, f, "restore", "forge.tar.gz").OK()
	f.Start()

	log := rig.JSON[[]api.AuditEvent](rescuer, "audit", "list")
	if len(log) != 4 || log[0].Action != "restore" || log[1].Action != "rotate-key" || log[2].Subject != "rescuer" || log[2].Credential != "add-admin" {
		t.Errorf("the audit log is %+v", log)
	}
}

func TestAForgeThatLacksAFileDoesNotStartAsANewOne(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Admin.Run("repo", "create", "demo").OK()
	f.Stop()
	serve := func() rig.Result { return onHost(t, f, "serve", "--ssh", "127.0.0.1:0", "--http", "127.0.0.1:0") }
	for _, name := range []string{"accounts.db", "forge_key"} {
		if err := os.Remove(filepath.Join(f.Data, name)); err != nil {
			t.Fatal(err)
		}
		serve().Refused(name+" is missing", "from a backup")
	}
	if err := errors.Join(os.RemoveAll(f.Data), os.MkdirAll(filepath.Join(f.Data, ".restoring"), 0o700)); err != nil {
		t.Fatal(err)
	}
	serve().Refused("was cut short")
}

func TestSystemdIsToldWhenTheForgeIsReady(t *testing.T) {
	t.Parallel()
	socket := must(net.ListenPacket("unixgram", "@"+rand.Text()))
	defer socket.Close()
	f := rig.New(t, t.TempDir())
	f.Prepare = func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+socket.LocalAddr().String()) }
	f.Start()
	said := make([]byte, 64)
	_ = socket.SetReadDeadline(time.Now().Add(2 * time.Minute))
	if n, _, err := socket.ReadFrom(said); err != nil || string(said[:n]) != "READY=1" {
		t.Errorf("systemd was told %q: %v", said[:n], err)
	}
}
