package crash

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// largestChatter is above SSH's keepalives and window adjustments, and below any reply.
const largestChatter = 64

// calls maps the system calls that matter to what they do.
var calls = map[string]string{
	"write": "write", "writev": "write", "pwrite64": "write", "fsync": "sync", "fdatasync": "sync", "mkdir": "mkdir", "mkdirat": "mkdir",
	"rename": "rename", "renameat": "rename", "renameat2": "rename", "link": "link", "linkat": "link",
	"unlink": "remove", "unlinkat": "remove", "accept4": "accept",
}

type event struct{ call, from, path string }

var (
	traceLine   = regexp.MustCompile(`^\d+ +(\w+)\((?:\d+<([^>]*)>)?.*\) += (\d+)`)
	interrupted = regexp.MustCompile(` <unfinished \.\.\.>\n(\d+ +<\.\.\. \w+ resumed>)?`)
	tracedPath  = regexp.MustCompile(`(?:<([^>]*)>, )?"([^"]+)"`)
)

// parseTrace keeps the replies, and what happened under dir.
func parseTrace(trace, dir string) (events []event) {
	for line := range strings.Lines(interrupted.ReplaceAllString(trace, "")) {
		match := traceLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		e := event{call: calls[match[1]], path: match[2]}
		for _, operand := range tracedPath.FindAllStringSubmatch(line, -1) {
			if e.from, e.path = e.path, operand[2]; !filepath.IsAbs(e.path) {
				e.path = filepath.Join(operand[1], e.path)
			}
		}
		client := strings.HasPrefix(e.path, "TCP")
		if size, _ := strconv.Atoi(match[3]); e.call == "write" && client && size > largestChatter {
			e.call = "reply"
		}
		if (client && e.call != "write") || strings.HasPrefix(e.path, dir) {
			events = append(events, event{e.call, e.from, filepath.Clean(e.path)})
		}
	}
	return events
}

// traceScenario runs a scenario in a forge under strace, which also follows git.
func traceScenario(t *testing.T, s scenario) []event {
	strace, err := exec.LookPath("strace")
	if err != nil {
		t.Fatal(err)
	}
	f, output := rig.New(t, t.TempDir()), filepath.Join(t.TempDir(), "trace")
	f.Prepare = func(server *exec.Cmd) {
		wanted := "trace="
		for call := range calls {
			wanted += "?" + call + "," // not each processor has them all
		}
		// As a daemon, strace leaves the server the process that the test started.
		server.Path, server.Args = strace, append([]string{
			strace, "--daemonize", "--follow-forks", "--seccomp-bpf", "--successful-only", "--decode-fds=path,socket", "--string-limit=0",
			"-e", strings.TrimSuffix(wanted, ","), "-o", output,
		}, server.Args...)
	}
	f.Start()
	if !s.prepare(world{t, f, f.Admin.Agent("agent-1"), "demo"}).attempt() {
		t.Fatal("the change failed")
	}
	f.Stop()
	trace, err := os.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	return parseTrace(string(trace), filepath.Join(f.Data, "repos"))
}

// TestPowerCut checks the order of writes, syncs and replies. It then takes each sync out of the
// trace in turn, to show that the check would notice.
func TestPowerCut(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			events := traceScenario(t, s)
			syncs, err := replay(events)
			if err != nil {
				t.Fatal(err)
			}
			missed := 0
			for i, s := range syncs {
				if _, err := replay(slices.Delete(slices.Clone(events), s.event, s.event+1)); err != nil {
					missed++
				} else if s.savesPromised() && !slices.ContainsFunc(syncs[i+1:], s.repeatedBy) {
					t.Errorf("the check passes without the sync of %s", events[s.event].path)
				}
			}
			if t.Logf("of %d syncs, the check fails without any one of %d; the others are repeated, or save nothing promised", len(syncs), missed); missed == 0 {
				t.Error("the trace shows no sync")
			}
		})
	}
}
