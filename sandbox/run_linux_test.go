package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bailey-forge/bailey/internal/fault"
)

func TestTheWorkspaceAndHomeAreTheHostsFolders(t *testing.T) {
	workspace, home := folder(t), folder(t)
	write(t, workspace, "a/given", "content\n")
	expect(t, Spec{Workspace: workspace, Home: home, Command: shell("pwd; id -un; mkdir b; ln a/given b/linked; mv a/given ~/kept")}, "/place\nsandbox")
	for _, name := range []string{workspace + "/b/linked", home + "/kept"} {
		if content, err := os.ReadFile(name); string(content) != "content\n" {
			t.Errorf("%s: %q, %v", name, content, err)
		}
	}
}

func TestACommandCannotLockTheNextOneOut(t *testing.T) {
	workspace := folder(t)
	expect(t, Spec{Workspace: workspace, Command: shell("touch file; chmod 0 .")}, "")
	expect(t, Spec{Workspace: workspace, Command: []string{"ls"}}, "file")
}

func TestResultHoldsTheStatusOrSignal(t *testing.T) {
	for script, want := range map[string]Result{
		"exit 7":                       {ExitCode: 7},
		"kill -TERM $$":                {ExitCode: 143},
		"(exit 3 &) ; sleep 0.05":      {},
		"trap '' TERM; kill 0; exit 4": {ExitCode: 4},
	} {
		if got, output := run(t, Spec{Command: shell(script)}); got != want {
			t.Errorf("%s: got %+v, want %+v\n%s", script, got, want, output)
		}
	}
}

func TestStreams(t *testing.T) {
	var stdout, stderr bytes.Buffer
	_, err := Run(t.Context(), Native{}, Spec{
		Command: shell("cat /dev/stdin >/dev/stdout; echo problem >/dev/stderr"),
		Stdin:   strings.NewReader("input"), Stdout: &stdout, Stderr: &stderr,
	})
	if err != nil || stdout.String() != "input" || stderr.String() != "problem\n" {
		t.Errorf("%v, stdout %q, stderr %q", err, &stdout, &stderr)
	}
	expect(t, Spec{Command: shell("echo 1; echo 2 >&2; echo 3; readlink /proc/self/fd/0")}, "1\n2\n3\n/dev/null")

	endless, writer := io.Pipe()
	defer writer.Close()
	expect(t, Spec{Command: []string{"true"}, Stdin: endless}, "")
}

func TestABrokenStreamEndsTheSandbox(t *testing.T) {
	broken := errors.New("broken")
	reader, writer := io.Pipe()
	reader.CloseWithError(broken)
	for _, spec := range []Spec{{Command: []string{"yes"}, Stdout: writer}, {Command: []string{"cat"}, Stdin: iotest.ErrReader(broken)}} {
		if _, err := Run(t.Context(), Native{}, spec); !errors.Is(err, broken) {
			t.Errorf("%s: %v", spec.Command, err)
		}
	}
}

func TestServicesAnswerInside(t *testing.T) {
	expect(t, Spec{
		Command: shell("bailey dial unix " + SocketPath + "; bailey dial tcp 127.0.0.1:4001; bailey dial tcp4 localhost:4002"),
		Socket:  greet("socket"), Ports: map[uint16]Service{4001: greet("one"), 4002: greet("two")},
	}, "socket\none\ntwo")
}

func TestAServiceAtItsConnectionLimitEndsWithItsSandbox(t *testing.T) {
	accepted := 0
	hold := func(listener net.Listener) {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			defer conn.Close()
			accepted++
			fmt.Fprint(conn, ".")
		}
	}
	if expect(t, Spec{Command: shell("bailey crowd 127.0.0.1:4001"), Ports: map[uint16]Service{4001: hold}}, ""); accepted != maxConnections {
		t.Errorf("it had %d connections", accepted)
	}
}

func TestToolchainsAndMountsAppear(t *testing.T) {
	toolchain, other := folder(t), folder(t)
	write(t, toolchain, "bin/tool", "#!/bin/sh\necho $0\n")
	link := filepath.Join(other, "current")
	check(t, os.Symlink(toolchain, link))
	expect(t, Spec{
		Command: shell("tool; cat /opt/file"), Toolchains: []string{link},
		Mounts: []Mount{{Host: write(t, other, "file", "one file"), Inside: "/opt/file"}},
	}, link+"/bin/tool\none file")
}

func TestTheServersBinaryIsOnThePath(t *testing.T) {
	for _, part := range []string{"serve", "serve-replaced"} {
		for _, mode := range []os.FileMode{0o755, 0o700} {
			server := exec.Command(copyOfSelf(t, folder(t), mode), part, folder(t), "bailey dial unix /none; chmod 777 "+BinaryPath)
			if got := play(t, server); !strings.HasPrefix(got, "ENOENT\n") || !strings.HasSuffix(got, "Read-only file system") {
				t.Errorf("%s, mode %o: %s", part, mode, got)
			}
		}
	}
}

func TestBadInputIsExplained(t *testing.T) {
	workspace, other := folder(t), folder(t)
	write(t, workspace, "crlf", "#!/bin/sh\r\ntrue\r\n")
	write(t, workspace, "bom", "\ufeff#!/bin/sh\ntrue\n")
	check(t, os.Chmod(write(t, workspace, "plain", "#!/bin/sh\n"), 0o644))
	mount := func(inside string) Spec {
		return Spec{Command: shell(""), Mounts: []Mount{{Host: other, Inside: inside}}}
	}
	for _, c := range []struct {
		spec Spec
		want string
	}{
		{Spec{}, "no command"},
		{Spec{Command: []string{"no-such-tool"}}, `"no-such-tool" not found`},
		{Spec{Command: []string{"./missing"}}, `"./missing" not found`},
		{Spec{Command: []string{"./plain"}}, "chmod +x"},
		{Spec{Command: []string{"plain"}, Env: []string{"PATH=/place"}}, "chmod +x"},
		{Spec{Command: []string{"/tmp"}}, "not an executable file"},
		{Spec{Command: []string{"./crlf"}}, "CRLF"},
		{Spec{Command: []string{"./bom"}}, "byte order mark"},
		{Spec{Command: []string{"true", strings.Repeat("x", 4<<20)}}, "long text"},
		{Spec{Command: []string{"true", "a\x00b"}}, "NUL"},
		{Spec{Command: shell(""), Env: []string{"NAME"}}, "NAME=value"},
		{Spec{Command: shell(""), Limits: Limits{Memory: -1}}, "negative"},
		{Spec{Command: shell(""), Ports: map[uint16]Service{80: greet("")}}, "port 80"},
		{Spec{Command: shell(""), Home: other + "/missing"}, "check that it exists"},
		{Spec{Command: shell(""), Toolchains: []string{""}}, "check that it exists"},
		{Spec{Command: shell(""), Toolchains: []string{other}, Hide: []string{filepath.Dir(other)}}, "hidden from runs"},
		{Spec{Command: shell(""), Home: other, Mounts: []Mount{{Host: other, Inside: homePath + "/x"}}}, "overlap"},
		{mount("/"), "overlap"},
		{mount("/home"), "overlap"},
		{mount("/place/cache"), "overlap"},
		{mount("/opt/../place"), "absolute path"},
		{mount("opt"), "absolute path"},
	} {
		c.spec.Workspace = workspace
		if _, err := Run(t.Context(), Native{}, c.spec); fault.KindOf(err) == fault.Internal || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}
