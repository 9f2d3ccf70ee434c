package spine

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"golang.org/x/crypto/ssh"
)

func connect(t *testing.T, f *rig.Forge, a *rig.Actor) *ssh.Client {
	t.Helper()
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(f.Admin.Run("forge", "key").OK()))
	if err != nil {
		t.Fatal(err)
	}
	conn, err := ssh.Dial("tcp", f.SSH, &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(a.Signer)}, HostKeyCallback: ssh.FixedHostKey(hostKey)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

// beginPush reads the advertisement, and leaves the rest of a push of the clone's HEAD to the function that it returns.
func beginPush(t *testing.T, conn *ssh.Client, c *rig.Clone, branch string) (finish func() (answer string)) {
	t.Helper()
	session, err := conn.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	in, _ := session.StdinPipe()
	stdout, _ := session.StdoutPipe()
	out := bufio.NewReader(stdout)
	if err := session.Start("git-receive-pack demo"); err != nil {
		t.Fatal(err)
	}
	if _, err := out.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	command := fmt.Sprintf("%040d %s refs/heads/%s\x00report-status", 0, c.Git("rev-parse", "HEAD").OK(), branch)
	pack := c.Git("pack-objects", "--stdout", "--all", "--quiet").Stdout
	return func() string {
		_, _ = fmt.Fprintf(in, "%04x%s0000%s", len(command)+4, command, pack) // the server may have hung up
		in.Close()
		answer, _ := io.ReadAll(out)
		return string(answer)
	}
}

func TestLosingAccessEndsOpenConnections(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"a": "a"})
	for name, revoke := range map[string]func(owner, agent *rig.Actor) []string{
		"agent": func(_, agent *rig.Actor) []string { return []string{"agent", "disable", agent.Name} },
		"owner": func(owner, _ *rig.Actor) []string { return []string{"user", "disable", owner.Name} },
		"role":  func(owner, _ *rig.Actor) []string { return []string{"repo", "revoke", "demo", owner.Name} },
		"key": func(_, agent *rig.Actor) []string {
			return []string{"key", "remove", agent.Name, ssh.FingerprintSHA256(agent.Signer.PublicKey())}
		},
	} {
		owner := f.Human("owner-" + name)
		agent := owner.Agent("agent-" + name)
		f.Admin.Run("repo", "grant", "demo", owner.Name, "writer").OK()
		f.Admin.Run("repo", "grant", "demo", agent.Name, "writer").OK()
		c, conn := agent.Clone("demo"), connect(t, f, agent)
		c.Commit("Work", rig.Files{name: name})
		if answer := beginPush(t, conn, c, "before-"+name)(); !strings.Contains(answer, "ok refs/heads/before-") {
			t.Fatalf("%s: the push before got %q", name, answer)
		}

		finish := beginPush(t, conn, c, "after-"+name)
		f.Admin.Run(revoke(owner, agent)...).OK()
		if answer := finish(); strings.Contains(answer, "ok refs/heads/after-") {
			t.Errorf("%s: the push under way went through", name)
		}
		f.Admin.Run("place", "show", "demo", "after-"+name).Refused("no Place")
		if session, err := conn.NewSession(); err == nil && session.Run("place list demo") == nil {
			t.Errorf("%s: the open connection still works", name)
		}
	}
}

func TestSIGTERMLetsAPushFinish(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	c := f.Seed("demo", rig.Files{"a": "a"})
	head := c.Commit("Work", rig.Files{"b": "b"})
	finish := beginPush(t, connect(t, f, f.Admin), c, "late")

	f.Signal(syscall.SIGTERM)
	rig.Eventually(t, "the forge stops listening", func() bool {
		conn, err := net.Dial("tcp", f.SSH)
		return err != nil || conn.Close() != nil
	})
	if answer := finish(); !strings.Contains(answer, "ok refs/heads/late") {
		t.Fatalf("the push got %q", answer)
	}
	if status := f.Wait(); status != 0 {
		t.Fatalf("the forge stopped with status %d", status)
	}
	f.Start()
	if p := rig.JSON[api.Place](f.Admin, "place", "show", "demo", "late"); p.Head != head {
		t.Errorf("the Place is at %s, not %s", p.Head, head)
	}
}

func TestSecondServerRefusesToStart(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	rig.Run(t, f.Admin.Command(f.Dir, rig.Binary(t), "serve", "--data", f.Data, "--ssh", "127.0.0.1:0", "--http", "127.0.0.1:0")).
		Refused("already running on " + f.Data)
	f.Admin.Run("whoami").OK()
}

func TestFirstStartNeedsNoFlags(t *testing.T) {
	t.Parallel()
	f := rig.New(t, t.TempDir())
	f.Prepare = func(server *exec.Cmd) {
		server.Args = server.Args[:2]
		server.Env = append(server.Env, "BAILEY_SSH="+f.SSH, "BAILEY_HTTP="+f.HTTP)
	}
	f.Start()
	f.Admin.Key = filepath.Join(f.Dir, ".ssh", "id_ed25519")
	if who := rig.JSON[api.Actor](f.Admin, "whoami"); !who.Admin {
		t.Errorf("the new key belongs to %+v", who)
	}
	if log := f.Log(); !strings.Contains(log, "with a new key") || !strings.Contains(log, "repo create demo") {
		t.Errorf("the welcome is:\n%s", log)
	}
	_, data, _ := strings.Cut(f.Log(), "  data  ")
	data, _, _ = strings.Cut(data, "\n")
	if info, err := os.Stat(data); err != nil || !strings.HasPrefix(data, f.Dir) || info.Mode().Perm() != 0o700 {
		t.Errorf("the data directory %s is not private to the user: %v", data, err)
	}
}
