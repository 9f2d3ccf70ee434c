package previews

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func dial(t *testing.T, f *rig.Forge, a *rig.Actor) *ssh.Client {
	client, err := ssh.Dial("tcp", f.SSH, &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(a.Signer)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()})
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func session(t *testing.T, client *ssh.Client) *ssh.Session {
	s, err := client.NewSession()
	must(t, err)
	return s
}

// screen collects output while it comes.
type screen struct {
	mu    sync.Mutex
	shown bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown.String()
}

func (s *screen) await(t *testing.T, phrase string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the screen: %s", s)
		}
	}()
	rig.Eventually(t, "the screen shows "+phrase, func() bool { return strings.Contains(s.String(), phrase) })
}

func startRun(a *rig.Actor, place, script string) string {
	return rig.JSON[api.Run](a, "run", "start", "demo", place, "--", "sh", "-ec", script).ID
}

func inShell(a *rig.Actor, id, script string) rig.Result {
	return a.Run("run", "shell", "demo", id, "--", "sh", "-ec", script)
}

func TestAShellSharesItsRunsSandbox(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	owner, other := f.Human("owner"), f.Human("other")
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, owner, other)
	id := startRun(owner, "stuck", `sleep 999 & echo $! > /tmp/pid; wait $! || true`)
	inShell(other, id, "true").Refused("belongs to owner")
	holds(t, inShell(owner, id, `until test -s /tmp/pid; do sleep 0.05; done; echo $BAILEY_RUN $PWD`).OK(), id+" /place")

	// It has the command's restrictions, and none of the first process's descriptors.
	holds(t, inShell(owner, id, `cat /proc/self/status; ls /proc/self/fd | xargs; touch /usr/x 2>&1 || true`).OK(),
		"CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2", "\n0 1 2 3\n", "Read-only")
	// The thread that starts shells shares those restrictions, and must still be closed to them.
	holds(t, inShell(owner, id, `for thread in /proc/1/task/*; do readlink $thread/fd/3 || cat $thread/environ || true; kill -9 ${thread##*/} || true; done 2>/dev/null | wc -c | sed 's/.*/read & bytes/'`).OK(), "read 0 bytes")

	large := strings.Repeat("\x00\xff\r\n", 1<<19)
	client := owner.Command(f.Dir, rig.Binary(t), "run", "shell", "demo", id, "--", "sh", "-c", "cat; echo said >&2; exit 255")
	client.Stdin = strings.NewReader(large)
	if got := rig.Run(t, client); got.Stdout != large || got.Stderr != "said\n" || got.Status != 255 {
		t.Errorf("got %d of %d bytes, status %d and %q", len(got.Stdout), len(large), got.Status, got.Stderr)
	}
	if got := owner.Run("run", "shell", "demo", id, "--", "nowhere"); got.Status != 127 {
		t.Errorf("a missing program gave %d: %s", got.Status, got.Stderr)
	}
	if got := rig.JSON[api.ShellResult](owner, "run", "shell", "demo", id, "--", "cat", "README.md", "-"); got != (api.ShellResult{Stdout: "A demo.\n"}) {
		t.Errorf("with --json: %+v", got)
	}
	owner.Run("--json", "run", "shell", "demo", id).Refused("name a command")
	owner.Run("--json", "run", "shell", "demo", id, "--", "yes").Refused("more than 1 MiB")
	inShell(owner, id, "bailey run shell demo $BAILEY_RUN -- true").Refused("a run cannot open a shell")

	inShell(owner, id, "echo mended > by-hand; kill $(cat /tmp/pid); sleep 999").Refused("the run has ended")
	owner.Run("run", "wait", "demo", id).OK()
	holds(t, owner.Run("run", "file", "demo", id, "by-hand").OK(), "mended")
	holds(t, f.Admin.Run("audit", "list").OK(), "run shell", id+" in its sandbox", "nowhere")
}

func TestATerminalHasASizeSignalsAndAStatus(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	id := startRun(f.Admin, "stuck", "sleep 999")

	// The client starts the system's ssh, with -t.
	client := f.Admin.Command(f.Dir, rig.Binary(t), "run", "shell", "demo", id)
	client.Env = append(client.Env, "TERM=vt220")
	terminal, err := pty.StartWithSize(client, &pty.Winsize{Rows: 30, Cols: 100})
	must(t, err)
	defer terminal.Close()
	var shown screen
	go io.Copy(&shown, terminal) //nolint:errcheck // a terminal ends in an error
	press := func(keys, phrase string) {
		t.Helper()
		_, err := terminal.WriteString(keys)
		must(t, err)
		shown.await(t, phrase)
	}
	press("", "$ ")
	press("echo $TERM $(stty size)\n", "vt220 30 100")
	must(t, pty.Setsize(terminal, &pty.Winsize{Rows: 40, Cols: 120}))
	press(`until test "$(stty size)" = "40 120"; do sleep 0.05; done; echo resized $((1+1))`+"\n", "resized 2")
	press(`sh -c 'echo waits $((1+2)); exec sleep 999'`+"\n", "waits 3")
	press("\x03", "^C")
	press("echo status $?\n", "status 130")
	press("exit 7\n", "exit 7")
	if _ = client.Wait(); client.ProcessState.ExitCode() != 7 {
		t.Errorf("the client's status is %d:\n%s", client.ProcessState.ExitCode(), &shown)
	}

	// A run's page puts -t after the host. It is doubled here, since this ssh has no terminal of its own.
	plain := f.Admin.SSH("run", "shell", "demo", id, "--", "tty")
	plain.Args[slices.Index(plain.Args, "--")] = "-tt"
	holds(t, rig.Run(t, plain).OK(), "/dev/pts/")

	connection := dial(t, f, f.Admin)
	signalled, said := session(t, connection), new(screen)
	signalled.Stdout = said
	must(t, signalled.Start(fmt.Sprintf("run shell demo %s -- sh -c 'echo ready; exec sleep 999'", id)))
	said.await(t, "ready")
	must(t, signalled.Signal(ssh.SIGTERM))
	if exit, ok := errors.AsType[*ssh.ExitError](signalled.Wait()); !ok || exit.ExitStatus() != 143 {
		t.Errorf("after a signal: %v", exit)
	}

	// Other commands stay readable in a terminal, and Ctrl-C ends them.
	inTerminal := func(line, keys string) string {
		s := session(t, connection)
		must(t, s.RequestPty("xterm", 24, 80, nil))
		s.Stdin = strings.NewReader(keys)
		out, _ := s.CombinedOutput(line)
		return string(out)
	}
	holds(t, inTerminal("code file demo README.md", ""), "A demo.\r\n")
	holds(t, inTerminal("run wait demo "+id, "\x03"), "interrupted")
	holds(t, inTerminal("task open demo -", ""), "leave out ssh's -t")
}

func TestAShellEndsWithItsUsersRight(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	helper := f.Human("helper")
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	f.Admin.Run("repo", "grant", "demo", "helper", "maintainer").OK()
	id := startRun(f.Admin, "stuck", "sleep 999")
	for _, role := range []string{"reader", "writer"} { // a writer may steer only their own runs
		f.Admin.Run("repo", "grant", "demo", "helper", "maintainer").OK()
		shell, shown := helper.SSH("run", "shell", "demo", id, "--", "sh", "-c", `trap "" HUP; echo $$ > /tmp/shell; echo ready; exec sleep 999`), new(screen)
		shell.Stdout, shell.Stderr = shown, shown
		must(t, shell.Start())
		shown.await(t, "ready")
		f.Admin.Run("repo", "grant", "demo", "helper", role).OK()
		if shell.Wait() == nil {
			t.Error("the shell succeeded")
		}
		holds(t, shown.String(), "permission denied")
		inShell(f.Admin, id, "while kill -0 $(cat /tmp/shell); do sleep 0.05; done").OK()
	}
}

func TestARunThatSleepsOrHasEndedGivesACopy(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"README.md": "A demo.\n", ".agents/setup": "echo set-up > $HOME/made\n"})
	id := startRun(f.Admin, "work", `bailey step first -- sh -c 'echo first > work'; bailey wait go; echo second >> work; exit 1`)
	rig.Eventually(t, "the run sleeps", func() bool { return rig.JSON[api.Run](f.Admin, "run", "show", "demo", id).State == "sleeping" })
	holds(t, inShell(f.Admin, id, "cat work ~/made; git status --short; echo spoiled > work; git commit -qam x --allow-empty; test ! -e /run/bailey/socket").OK(), "first\nset-up\n?? work")

	f.Admin.Run("run", "send", "demo", id, "go").OK()
	f.Admin.Run("run", "wait", "demo", id).Refused("failed")
	before := f.Admin.Run("place", "list", "demo", "--json").OK()
	if got := rig.JSON[api.ShellResult](f.Admin, "run", "shell", "demo", id, "--", "sh", "-c", "cat work; rm work"); got != (api.ShellResult{Copy: true, Stdout: "first\nsecond\n"}) {
		t.Errorf("the copy gave %+v", got)
	}
	script := f.Admin.SSH("run", "shell", "demo", id)
	script.Stdin = strings.NewReader("wc -l work\n")
	holds(t, rig.Run(t, script).OK(), "2 work")
	holds(t, f.Admin.Run("place", "list", "demo", "--json").OK(), before)
	holds(t, f.Admin.Run("audit", "list").OK(), id+" in a copy")
	awaitNoProcess(t, f)
}

func TestAShellAndAPreviewHaveTheImage(t *testing.T) {
	name, _ := registry.Start(t).Push("bare:1", registry.Image{Layers: [][]byte{registry.Files{"version": "bare\n"}.Layer()}})
	const printVersion = "read v </version; echo image $v"
	rig.AsEachUser(t, func(t *testing.T, f *rig.Forge) {
		seed(f, fmt.Sprintf("environment: {image: %q, preview: {run: %q, port: 3000}}\n", name, printVersion), "one")
		open(t, f.Admin, "one", "status 502", "image bare")
		id := startRun(f.Admin, "work", "exit 1")
		f.Admin.Run("run", "wait", "demo", id).Refused("failed")
		s := session(t, dial(t, f, f.Admin))
		must(t, s.RequestPty("xterm", 24, 80, nil))
		s.Stdin = strings.NewReader("test -t 0 && " + printVersion + "; exit\n")
		shown, err := s.CombinedOutput("run shell demo " + id)
		holds(t, fmt.Sprint(string(shown), err), "this is a copy", "image bare\r\n", "<nil>")
	}, "--allow-private-network")
}
