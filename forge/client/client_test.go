package client

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
)

type sayIn struct {
	Text string `json:"text" arg:"TEXT"`
	Key  string `json:"key" flag:"key" file:"true"`
}

var table = command.NewTable(
	func(struct{}, context.Context, struct{}, any) error { return nil },
	command.Define(command.Spec[struct{}, struct{}, sayIn, sayIn]{
		Name:  "say",
		Run:   func(_ struct{}, _ context.Context, in sayIn) (sayIn, error) { return in, nil },
		Print: func(w *command.Printer, out sayIn) { w.Raw(out.Text + "|" + out.Key) },
	}),
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// isolate leaves the user's own settings and clone behind.
func isolate(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range []string{"BAILEY_FORGE", "BAILEY_IDENTITY", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_DIR", "SSH_AUTH_SOCK"} {
		t.Setenv(name, "")
		os.Unsetenv(name)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(dir))
}

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newKey(t *testing.T) (ssh.Signer, string) {
	_, private, _ := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(private)), write(t, `100% "odd" key`, string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))))
}

func bailey(t *testing.T, config options, stdin *strings.Reader, argv ...string) (exit int, output string) {
	var out bytes.Buffer
	config.Table = table
	exit = runAndReport(t.Context(), config, argv, command.Stdio{In: stdin, Out: &out, Err: &out})
	return exit, out.String()
}

func TestThroughOpenSSH(t *testing.T) {
	isolate(t)
	host, _ := newKey(t)
	user, identity := newKey(t)
	_, stranger := newKey(t)
	offered := make(chan string, 100)
	server := sshd.New(sshd.Config{
		HostKey: host,
		Known: func(_ context.Context, fingerprint string) bool {
			offered <- fingerprint
			return fingerprint == ssh.FingerprintSHA256(user.PublicKey())
		},
		Handle: func(ctx context.Context, s sshd.Session) int {
			exit, err := table.Execute(ctx, struct{}{}, must(command.Split(s.Command)), command.Stdio{In: s.In, Out: s.Out, Err: s.Err})
			if err != nil {
				return command.Report(s.Err, err)
			}
			return exit
		},
	})
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(l) }()
	defer func() { _ = server.Shutdown(t.Context()) }()

	// This server stands in for the local forge, so that the fallback files apply.
	defer func(usual address) { localForge = usual }(localForge)
	_, localForge.port, _ = net.SplitHostPort(l.Addr().String())
	t.Setenv("BAILEY_FORGE", l.Addr().String())
	t.Setenv("GIT_SSH_COMMAND", "ssh -F /dev/null -o BatchMode=yes -o UserKnownHostsFile=/dev/null")
	config := options{LocalIdentity: identity, LocalKnownHosts: write(t, "known % hosts", knownhosts.Line([]string{l.Addr().String()}, host.PublicKey())+"\n")}

	const awkward = "-it's \"$HOME\" #1\n\xff"
	for _, c := range []struct {
		argv         []string
		exit, unread int
		want         string
	}{
		{[]string{"say", "--", awkward}, 0, 6, awkward + "|"},
		{[]string{"--identity", identity, "say", "-"}, 0, 0, "piped|"},
		{[]string{"say", "x", "--key", write(t, "id.pub", "\ufeffssh-ed25519 AAAA\r\n")}, 0, 6, "x|ssh-ed25519 AAAA"},
		{[]string{"say", "x", "--key", "ssh-ed25519 AA/AA"}, 0, 6, "x|ssh-ed25519 AA/AA"},
		{[]string{"say", ""}, 2, 6, "TEXT is missing"},
		{[]string{"say", "x", "--identity", stranger}, 1, 6, "forge at ssh://" + l.Addr().String()},
		{[]string{"say", "x", "--identity", "absent"}, 1, 6, "identity file"},
		{[]string{"say", "x", "--forge="}, 2, 6, "--forge is empty"},
		{[]string{"say", strings.Repeat("x", 4<<20)}, 1, 6, "too long"},
	} {
		stdin := strings.NewReader("piped\n")
		if exit, out := bailey(t, config, stdin, c.argv...); exit != c.exit || !strings.Contains(out, c.want) || stdin.Len() != c.unread {
			t.Errorf("%.80q: exit %d, %d bytes unread, %q; want %q", c.argv, exit, stdin.Len(), out, c.want)
		}
	}

	t.Setenv("GIT_SSH_COMMAND", os.Getenv("GIT_SSH_COMMAND")+" "+command.Quote(identityOption(identity)))
	for len(offered) > 0 {
		<-offered
	}
	_, out := bailey(t, config, nil, "say", "x", "--identity", stranger)
	if first := <-offered; out != "x|" || first == ssh.FingerprintSHA256(user.PublicKey()) {
		t.Errorf("the key in GIT_SSH_COMMAND was offered before the chosen one: %s", out)
	}
}

type unreachable struct{ t *testing.T }

func (u unreachable) Run(_ context.Context, words []string, _ command.Stdio) (int, error) {
	u.t.Errorf("sent %q", words)
	return 0, nil
}

func TestAnsweredOffline(t *testing.T) {
	_, identity := newKey(t)
	private := string(must(os.ReadFile(identity)))
	config := options{Forge: unreachable{t}, Commands: []command.Topic{{Name: "policy check", Args: "FILE", Summary: "Check a policy"}}}
	for _, c := range []struct {
		argv []string
		exit int
		want string
	}{
		{nil, 0, "policy check  Check a policy"},
		{[]string{"help", "policy", "check"}, 0, "Usage: bailey policy check FILE"},
		{[]string{"policy", "chekc"}, 2, "did you mean `policy check`"},
		{[]string{"say"}, 2, "needs TEXT"},
		{[]string{"say", private}, 1, "private key"},
		{[]string{"say", "-"}, 1, "private key"},
		{[]string{"say", "x", "--key", identity}, 1, "private key"},
		{[]string{"say", "x", "--key", "absent.pub"}, 1, "no such file"},
		{[]string{"say", "x", "--key", t.TempDir()}, 1, "directory"},
		{[]string{"say", "x", "--key", write(t, "empty", "\n")}, 1, "is empty"},
		{[]string{"say", "x", "--key", write(t, "big", strings.Repeat("x", 1<<17))}, 1, "larger than"},
	} {
		exit, out := bailey(t, config, strings.NewReader(private), c.argv...)
		if exit != c.exit || !strings.Contains(out, c.want) || strings.Contains(out, strings.Split(private, "\n")[2]) {
			t.Errorf("%.80q: exit %d, %s; want %s", c.argv, exit, out, c.want)
		}
	}
}

func TestFindingTheForgeAndSSH(t *testing.T) {
	isolate(t)
	fallback := write(t, "key", "")
	config, flags := options{LocalIdentity: fallback, LocalKnownHosts: "absent"}, map[string]string{}
	expect := func(want ...string) {
		t.Helper()
		forge, err := findSSHForge(t.Context(), config, flags)
		if got := forge.argv([]string{"whoami"}); err != nil || !slices.Equal(got, append(want, "whoami")) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	setUp := func(args string) { must(exec.Command("git", strings.Fields(args)...).Output()) }
	local := []string{"ssh", "-o", `IdentityFile="` + fallback + `"`, "-p", "2222", "git@127.0.0.1"}

	expect(local...)
	setUp("init --initial-branch work")
	setUp("remote add web https://web.test/demo")
	expect(local...)
	setUp("remote add other git@other.test:demo")
	expect("ssh", "git@other.test")
	setUp("remote add origin short:demo")
	setUp("config url.ssh://git@[::1]:22/.insteadOf short:")
	expect("ssh", "-p", "22", "git@::1")
	setUp("config branch.work.remote other")
	expect("ssh", "git@other.test")
	setUp("remote add bailey https://named.test/demo")
	setUp("remote set-url --push bailey ssh://named.test/demo")
	expect("ssh", "named.test")
	t.Setenv("BAILEY_FORGE", "variable.test")
	expect("ssh", "variable.test")
	flags["forge"] = "flag.test"
	expect("ssh", "flag.test")

	t.Setenv("GIT_SSH", "my ssh")
	expect("my ssh", "flag.test")
	setUp("config core.sshCommand configured")
	expect("/bin/sh", "-c", `configured "$@"`, "ssh", "flag.test")
	t.Setenv("GIT_SSH_COMMAND", "ssh -v")
	expect("/bin/sh", "-c", `ssh -v "$@"`, "ssh", "flag.test")
}

var addresses = map[string]address{
	"ssh://git@forge.test:2222/team/demo": {"git", "forge.test", "2222"},
	"SSH://forge.test\r\n":                {"", "forge.test", ""},
	"git+ssh://git@[::1]:22/demo":         {"git", "::1", "22"},
	"git@forge.test:team/demo.git":        {"git", "forge.test", ""},
	"git@[::1]:demo":                      {"git", "::1", ""},
	"[git@forge.test:2222]:demo":          {"git", "forge.test", "2222"},
	"forge.test:2222":                     {"", "forge.test", "2222"},
	"[::1]:2222":                          {"", "::1", "2222"},
	"alias":                               {"", "alias", ""},

	"ssh://-v/demo": {}, "-v:demo": {}, "ssh://-v@forge.test": {}, "ssh://%2dv@forge.test": {}, "ssh://a;b/demo": {},
	"ssh://forge.test:70000": {}, "ssh://": {}, "https://forge.test": {}, "./a:b": {}, "helper::address": {},
}

func TestParseForge(t *testing.T) {
	for given, want := range addresses {
		if got, err := parseForge(given, "it"); got != want || (err != nil) != (want == address{}) {
			t.Errorf("%q: got %#v, %v", given, got, err)
		}
	}
}

func FuzzParseForge(f *testing.F) {
	for given := range addresses {
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, given string) {
		a, err := parseForge(given, "it")
		if err == nil && (a.host == "" || a.host[0] == '-' || strings.HasPrefix(a.user, "-") || strings.ContainsAny(a.user+a.host, " \n$`;'\"")) {
			t.Fatalf("%q gave %#v", given, a)
		}
	})
}

func runAndReport(ctx context.Context, config options, argv []string, stdio command.Stdio) int {
	exit, err := run(ctx, config, argv, stdio)
	if err != nil {
		return command.Report(stdio.Err, err)
	}
	return exit
}
