package crash

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// largestSSHControl is the size of SSH's keepalives, window adjustments and exit statuses. Any reply is larger.
const largestSSHControl = 68

// calls maps the system calls that matter to what they do.
var calls = map[string]string{
	"write": "write", "writev": "write", "pwrite64": "write", "fsync": "sync", "fdatasync": "sync", "mkdir": "mkdir", "mkdirat": "mkdir",
	"rename": "rename", "renameat": "rename", "renameat2": "rename", "link": "link", "linkat": "link",
	"unlink": "remove", "unlinkat": "remove", "openat": "create", "accept4": "accept",
}

// event is something that a forge or one of its children did.
type event struct {
	call, from, path string
	armed            bool // it is part of the change, and not of its preparation
	guarded          bool // a failpoint's step was under way
}

var (
	traceLine   = regexp.MustCompile(`^\d+ +(\w+)\((?:\d+<([^>]*)>)?.*\) += (\d+)(?:<([^>]*)>)?`)
	interrupted = regexp.MustCompile(` <unfinished \.\.\.>\n(\d+ +<\.\.\. \w+ resumed>)?`)
	tracedPath  = regexp.MustCompile(`(?:<([^>]*)>, )?"([^"]+)"`)
	// SQLite, bbolt and Bleve write the accounts and the indexes, and have proofs of their own.
	byLibrary = regexp.MustCompile(`^accounts\.db|\.git/bailey/(index(/|$)|[^/]*\.index$)`)
)

// trace makes a scenario's change under a plan, in a forge under strace, which also follows git and the sandbox.
func trace(t *testing.T, s scenario, plan string) []event {
	strace, err := exec.LookPath("strace")
	if err != nil {
		t.Fatal(err)
	}
	output := filepath.Join(t.TempDir(), "trace")
	b := newRunner(t, s, func(server *exec.Cmd) {
		// As a daemon, strace leaves the server the process that the test started. Not each processor has each call.
		server.Path, server.Args = strace, append([]string{
			strace, "--daemonize", "--follow-forks", "--seccomp-bpf", "--successful-only", "--decode-fds=path,socket", "--string-limit=0",
			"-e", "trace=?" + strings.Join(slices.Collect(maps.Keys(calls)), ",?"), "-o", output,
		}, server.Args...)
	})
	// The plan stays until the forge has stopped, or what it does in the background would seem to have no failpoint.
	c := b.next()
	b.try(change{attempt: func() bool { defer b.Stop(); return c.attempt() }}, plan)
	text, err := os.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	return parseTrace(string(text), b.Data, b.control)
}

// parseTrace keeps the replies, and what happened in the data directory, by paths from there.
func parseTrace(text, data string, c control) (events []event) {
	accepted, begun, ended := map[string]bool{}, 0, 0
	indexing := -1 // where the indexer began, after the last reply
	for line := range strings.Lines(interrupted.ReplaceAllString(text, "")) {
		match := traceLine.FindStringSubmatch(line)
		if match == nil || (match[1] == "openat" && !strings.Contains(line, "O_CREAT")) {
			continue
		}
		e := event{call: calls[match[1]], path: match[2], armed: begun > 0, guarded: begun > ended}
		for _, operand := range tracedPath.FindAllStringSubmatch(line, -1) {
			if e.from, e.path = e.path, operand[2]; !filepath.IsAbs(e.path) {
				e.path = filepath.Join(operand[1], e.path)
			}
		}
		if e.call == "create" {
			e.path = match[4]
		}
		client := strings.HasPrefix(e.path, "TCP") // and not a sandbox, which has a socket of its own
		inside, isData := strings.CutPrefix(filepath.Clean(e.path), data)
		switch size, _ := strconv.Atoi(match[3]); {
		case e.call == "write" && e.path == c.path("steps"):
			begun++
		case e.call == "write" && e.path == c.path("ended"):
			ended++
		case e.call == "accept":
			if accepted[match[4]] = true; client {
				events = append(events, event{call: "accept"})
			}
		case e.call == "write" && accepted[e.path] && (size > largestSSHControl || !client):
			e.call, indexing = "reply", -1
			events = append(events, e)
		case isData && indexing < 0 && strings.Contains(inside, ".git/bailey/index/"):
			indexing = len(events)
		case isData && !byLibrary.MatchString(strings.TrimPrefix(inside, "/")):
			e.from, e.path = filepath.Clean("./"+strings.TrimPrefix(e.from, data)), filepath.Clean("./"+inside)
			events = append(events, e)
		}
	}
	// If the stop comes late, the indexer writes the episode of a promotion or a run, which is no part of the change.
	if indexing >= 0 && slices.ContainsFunc(events[indexing:], func(e event) bool { return commitPoint.MatchString(e.path) }) {
		events = events[:indexing]
	}
	events = withoutSQLitesSyncs(events)
	// A follower's commit point is its outbox, and the ledger's ref merely follows.
	if strings.Contains(text, "/refs/bailey/outbox") {
		return slices.DeleteFunc(events, func(e event) bool { return strings.HasSuffix(e.path, "/refs/bailey/ledger") })
	}
	return events
}

// withoutSQLitesSyncs drops the sync of the data folder that follows each connection's first commit, whenever
// that is. The forge's own have a failpoint, and a promised name that waits for them; without one, the replay fails.
func withoutSQLitesSyncs(events []event) (kept []event) {
	waiting := false
	for _, e := range events {
		if e.call == "sync" && e.path == "." {
			if !waiting || e.armed && !e.guarded {
				continue
			}
			waiting = false
		} else if e.call != "sync" && filepath.Dir(e.path) == "." && promised.MatchString(e.path) {
			waiting = true
		}
		kept = append(kept, e)
	}
	return kept
}

func TestATraceKeepsOnlyTheForgesSyncsOfTheDataFolder(t *testing.T) {
	t.Parallel()
	events := parseTrace(`1 openat(AT_FDCWD</>, "/data/known_hosts", O_WRONLY|O_CREAT, 0600) = 7</data/known_hosts>
1 fsync(5</data/accounts.db-wal>) = 0
1 fsync(6</data>) = 0
2 write(9</control/steps>, ""..., 9) = 9
2 mkdirat(AT_FDCWD</>, "/data/runs", 0700) = 0
2 write(9</control/ended>, ""..., 9) = 9
1 fsync(8</data/accounts.db-wal>) = 0
1 fsync(6</data>) = 0
2 write(9</control/steps>, ""..., 9) = 9
2 fsync(6</data>) = 0
2 write(9</control/ended>, ""..., 9) = 9
`, "/data", "/control")
	checkFailpoints(t, events)
	var got []string
	for _, e := range events {
		got = append(got, e.call+" "+e.path)
	}
	if want := []string{"create known_hosts", "mkdir runs", "sync ."}; !slices.Equal(got, want) {
		t.Errorf("the events are %q, want %q", got, want)
	}
}
