package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func emptyImage(t *testing.T) *Image { return &Image{Root: folder(t)} }

func TestAnImageIsTheRootAndStaysAsItIs(t *testing.T) {
	image := emptyImage(t)
	image.Env = []string{"PATH=/opt/bin", "A=image", "B=image", "HOME=/root"}
	write(t, image.Root, "opt/bin/tool", "#!/bin/sh\necho tool\n")
	write(t, image.Root, "etc/passwd", "the image's\n")
	const script = `tool; echo $A $B $HOME $PATH; test -e /usr || echo no usr
		(echo >/opt/bin/tool || echo >/new || echo >/dev/new) 2>/dev/null || echo read-only; echo >/tmp/a >~/b >/place/c`
	expect(t, Spec{Image: image, Env: []string{"B=spec"}, Command: shell(script)},
		"tool\nimage spec /home/sandbox /run/bailey/bin:/opt/bin:/run/bailey/borrowed\nno usr\nread-only")
	names, _ := filepath.Glob(image.Root + "/*")
	if content, _ := os.ReadFile(image.Root + "/etc/passwd"); len(names) != 2 || string(content) != "the image's\n" {
		t.Errorf("the image now holds %q, and its passwd %q", names, content)
	}
}

func TestBorrowedProgramsAndTheBinaryWorkInAnEmptyImage(t *testing.T) {
	expect(t, Spec{Image: emptyImage(t), Borrowed: []string{"/bin/ls", "/bin/sh"}, Command: shell(`ls -d /bin/sh "/etc/hosts"; bailey dial unix /none`)},
		"/bin/sh\n/etc/hosts\nENOENT")
}

func TestABorrowedProgramIsItselfUnlessTheImagesLoaderFails(t *testing.T) {
	program, err := resolve("/bin/readlink")
	check(t, err)
	l, err := loaderOf(program)
	check(t, err)
	spec := Spec{Image: emptyImage(t), Borrowed: []string{"/bin/readlink"}, Command: []string{"readlink", "/proc/self/exe"}}
	expect(t, spec, HostPath+program)
	write(t, spec.Image.Root, l.named, "#!/bin/sh\necho version not found >&2\n")
	expect(t, spec, HostPath+l.path)
}

func TestAnImagesLinksDoNotLeadToTheHost(t *testing.T) {
	outside := t.TempDir()
	check(t, os.Chmod(filepath.Dir(outside), 0o755))
	check(t, os.Chmod(outside, 0o777))
	for _, names := range [][]string{{"etc", "run", "home", "place", "tmp", "dev", "proc", "bin", ".host"}, {"etc/passwd", "etc/hosts", "run/bailey", "home/sandbox", "bin/sh"}} {
		image := emptyImage(t)
		for _, name := range names {
			target := "/.host" + outside
			if strings.HasPrefix(name, "etc/") {
				target += "/file"
			}
			check(t, os.MkdirAll(filepath.Dir(image.Root+"/"+name), 0o755))
			check(t, os.Symlink(target, image.Root+"/"+name))
		}
		check(t, Native{}.Own(image.Root))
		expect(t, Spec{Image: image, Command: shell("read first </etc/hosts; echo $first")}, "127.0.0.1 localhost sandbox")
		if left, err := os.ReadDir(outside); len(left) > 0 || err != nil {
			t.Errorf("with links at %q, the host's folder holds %v: %v", names, left, err)
		}
	}
}

func TestTheCommandWaitsForSidecarsOnItsLoopback(t *testing.T) {
	image := emptyImage(t)
	write(t, image.Root, "data/greeting", "old")
	expect(t, Spec{Env: []string{"OUTER=1"}, Command: shell("bailey dial tcp 127.0.0.1:80; cat made; ls /tmp"), Sidecars: []Sidecar{
		{Name: "own", Image: image, Dir: "/data", Listens: true, Ready: "true", Timeout: time.Minute,
			Command: shell(`echo "new$OUTER" /place/* >greeting && echo >/top && exec bailey offer 127.0.0.1:80 greeting`)},
		{Name: "daemon", Command: shell("(sleep 0.1; echo shared$OUTER >made; touch /tmp/up; sleep 1000) &"), Ready: "test -e /tmp/up", Timeout: time.Minute},
	}}, "new /place/*\nshared1")
	if content, _ := os.ReadFile(image.Root + "/data/greeting"); string(content) != "old" {
		t.Errorf("the image now holds %q", content)
	}
}

func TestASidecarThatFailsShowsItsLog(t *testing.T) {
	for name, c := range map[string]struct {
		sidecar Sidecar
		err     string
		log     string
	}{
		"at once":     {Sidecar{Command: shell("echo broken; exit 3"), Ready: "false"}, "db failed with exit status 3", "broken"},
		"later":       {Sidecar{Command: shell("until test -e begun; do sleep 0.01; done; echo late >&2; exit 4")}, "exit status 4", "late"},
		"missing":     {Sidecar{Command: []string{"absent"}}, "db failed", "not found"},
		"gone":        {Sidecar{Command: shell("true"), Ready: "echo not yet; false"}, "db failed", "not yet\nbailey: its program has ended"},
		"never ready": {Sidecar{Command: shell("sleep 1000"), Ready: "false", Timeout: 50 * time.Millisecond}, "db was not ready within 50ms", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var output bytes.Buffer
			if c.sidecar.Name = "db"; c.sidecar.Timeout == 0 {
				c.sidecar.Timeout = time.Minute
			}
			_, err := Run(t.Context(), Native{}, Spec{Workspace: folder(t), Command: shell("touch begun; sleep 1000"), Stderr: &output, Sidecars: []Sidecar{c.sidecar}})
			if err == nil || !strings.Contains(err.Error(), c.err) || !strings.Contains(output.String(), c.log) {
				t.Errorf("%v\n%s", err, &output)
			}
		})
	}
}

func TestSidecarsCountAgainstTheSandboxsLimits(t *testing.T) {
	forks := Sidecar{Name: "forks", Command: shell("for i in $(seq 40); do sleep 1000 & done; wait"), Timeout: time.Minute}
	result, output := run(t, Spec{Command: shell("for i in $(seq 40); do sleep 1000 & done; wait"), Sidecars: []Sidecar{forks}, Limits: Limits{Processes: 80}})
	if result.Limit != LimitProcesses {
		t.Errorf("%+v\n%s", result, output)
	}
}
