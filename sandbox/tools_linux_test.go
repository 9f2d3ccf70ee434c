package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/sandbox/egress"
)

// toolchains returns what to mount for a tool on the host's PATH. Version managers put a shim there,
// so some tools are asked where they really are.
func toolchains(t *testing.T, tool string) []string {
	t.Helper()
	file, err := exec.LookPath(tool)
	check(t, err)
	switch tool {
	case "python3":
		file = play(t, exec.Command(file, "-c", "import sys; print(sys.executable)"))
	case "node":
		file = play(t, exec.Command(file, "-p", "process.execPath"))
	case "go":
		file = play(t, exec.Command(file, "env", "GOROOT")) + "/bin/go"
	}
	file, err = filepath.EvalSymlinks(file)
	check(t, err)
	if slices.Contains(filepath.SplitList(systemPath), filepath.Dir(file)) {
		return nil
	}
	return []string{filepath.Dir(filepath.Dir(file))}
}

func TestRealToolsWork(t *testing.T) {
	for name, c := range map[string]struct{ tool, script, want string }{
		"git": {"git", `git init -q -b main; git config user.name agent1; git config user.email agent1@example.com
			mkdir a; echo 1 >a/f; git add .; git commit -qm first; git mv a b; git commit -qm second
			echo 2 >b/f; git status -s; git diff --name-only; git log --format=%s`, "M b/f\nb/f\nsecond\nfirst"},
		// A package without imports spares the test from compiling the standard library.
		"go": {"go", `go mod init example 2>/dev/null; echo 'package p; func F() int { return 1 }' >p.go
			go build -o p.a . && head -c 7 p.a`, "!<arch>"},
		"make and cc": {"cc", `echo '#include <stdio.h>
			int main(void) { puts("built"); }' >hello.c; make -s -j2 hello && ./hello`, "built"},
		"node with a loopback server": {"node", `node -e '
			const server = require("http").createServer((_, r) => r.end(require("child_process").execSync("whoami")))
			server.listen(0, "localhost", async () => {
				console.log(await (await fetch("http://localhost:" + server.address().port)).text(), !!require("os").networkInterfaces().lo)
				process.exit()
			})'`, "sandbox\n true"},
		"python with /dev/shm": {"python3", `python3 -c 'import multiprocessing as m; print(m.get_context("fork").Pool(2).map(abs, [-1, -2]))'`, "[1, 2]"},
		"python with a pty":    {"python3", `python3 -c 'import pty; pty.spawn(["sh", "-c", "stty size && tty >/dev/tty"])'`, "0 0\r\n/dev/pts/0"},
		"certificates":         {"sh", `cat /etc/ssl/certs/*.crt | grep -m1 -o "BEGIN CERTIFICATE"`, "BEGIN CERTIFICATE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, Spec{Command: shell(c.script), Toolchains: toolchains(t, c.tool)}, c.want)
		})
	}
}

func TestToolsReachAllowedHostsThroughTheProxy(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "outside") }))
	defer mock.Close()
	host := mock.Listener.Addr().String()
	list, err := egress.ParseAllowList([]string{host})
	check(t, err)
	proxy := egress.NewProxy(egress.Config{Allow: list, AllowPrivate: true})
	// The mock is on the host's loopback, so only an empty no_proxy sends a request for it to the proxy.
	const script = `get() { python3 -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())' $1 2>&1 | tail -1; }
		get $MOCK; export no_proxy= NO_PROXY=; get $MOCK`
	_, got := run(t, Spec{
		Command: shell(script), Env: append(egress.Env(), "MOCK="+mock.URL), Toolchains: toolchains(t, "python3"),
		Ports: map[uint16]Service{egress.Port: proxy.Serve},
	})
	if !strings.HasSuffix(got, "Connection refused>\noutside") || !slices.Equal(proxy.Visits(), []egress.Visit{{Host: host, Outcome: egress.Reached, Count: 1}}) {
		t.Errorf("%s\n%v", got, proxy.Visits())
	}
}
