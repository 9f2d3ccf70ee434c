package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const held = 48 << 20

// holdMemory has the ways in which the "hold" part takes memory.
var holdMemory = map[string]func() error{
	"private": func() error { return touch(unix.Mmap(-1, 0, held, unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)) },
	"shared":  func() error { return touch(unix.Mmap(-1, 0, held, unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_SHARED)) },
	"memfd": func() error {
		fd, err := unix.MemfdCreate("held", 0)
		return errors.Join(err, unix.Fallocate(fd, 0, 0, held))
	},
	"segments": func() error {
		for range 12 {
			id, _ := unix.SysvShmGet(unix.IPC_PRIVATE, held/12, 0o600) // attaching fails too, then
			segment, err := unix.SysvShmAttach(id, 0, 0)
			if err := errors.Join(touch(segment, err), unix.SysvShmDetach(segment)); err != nil {
				return err
			}
		}
		return nil
	},
}

func touch(memory []byte, err error) error {
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 1
	}
	return err
}

// Each hog is bounded, so a missing limit fails its test and harms nothing.
func TestTheCommandIsToldWhichLimitItHit(t *testing.T) {
	const fill, linger = "head -c 600K /dev/zero >", "; sleep 10"
	memory, disk, temp := Limits{Memory: 32 << 20}, Limits{Disk: 1 << 20}, Limits{Temp: 1 << 20}
	for name, c := range map[string]struct {
		script string
		limits Limits
		want   Limit
		value  string
	}{
		"time":                 {"sleep 10", Limits{Time: 200 * time.Millisecond}, LimitTime, "200ms"},
		"output":               {fill + "&1; " + fill + "&2" + linger, Limits{Output: 1 << 20}, LimitOutput, "1.0 MiB"},
		"output, then exit":    {"echo 12345", Limits{Output: 5}, LimitOutput, "5 B"},
		"private memory":       {"bailey hold private &" + linger[1:], memory, LimitMemory, "32 MiB"},
		"shared memory":        {"bailey hold shared &" + linger[1:], memory, LimitMemory, "32 MiB"},
		"memory in a memfd":    {"bailey hold memfd &" + linger[1:], memory, LimitMemory, "32 MiB"},
		"detached segments":    {"bailey hold segments &" + linger[1:], memory, LimitMemory, "32 MiB"},
		"memory of two":        {"bailey hold private & bailey hold private &" + linger[1:], Limits{Memory: 80 << 20}, LimitMemory, "80 MiB"},
		"processes":            {"for i in $(seq 12); do sleep 10 & done; wait", Limits{Processes: 10}, LimitProcesses, "10 processes"},
		"processes, then exit": {"for i in 1 2 3; do sleep 10 & done", Limits{Processes: 2}, LimitProcesses, "2 processes"},
		"disk":                 {fill + "a; " + fill + "b" + linger, disk, LimitDisk, "1.0 MiB"},
		"disk, then exit":      {fill + "a; " + fill + "b", disk, LimitDisk, "1.0 MiB"},
		"locked folder":        {"mkdir d; exec 3>d/a 4>d/b; chmod 0 d; " + fill + "&3; " + fill + "&4" + linger, disk, LimitDisk, "1.0 MiB"},
		"deleted files":        {"exec 3>a 4>b; rm a b; " + fill + "&3; " + fill + "&4" + linger, disk, LimitDisk, "1.0 MiB"},
		"empty files":          {"touch $(seq 300)" + linger, disk, LimitDisk, "1.0 MiB"},
		"deep folders":         {"mkdir -p $(printf 'd/%.0s' $(seq 520))" + linger, Limits{}, LimitDisk, "512 nested"},
		"one huge file":        {"exec truncate -s 2M a", Limits{Disk: 1 << 20, Temp: 1 << 20}, LimitDisk, "1.0 MiB"},
		"/tmp and /dev/shm":    {fill + "/tmp/a; " + fill + "/dev/shm/a" + linger, temp, LimitTemp, "1.0 MiB"},
		"temporary home":       {fill + "~/a; " + fill + "~/b", temp, LimitTemp, "1.0 MiB"},
		"empty files in /tmp":  {"cd /tmp; touch $(seq 300)", temp, LimitTemp, "1.0 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, output := run(t, Spec{Command: shell(c.script + "; echo survived"), Limits: c.limits})
			if result.Limit != c.want || result.ExitCode == 0 || !strings.Contains(result.Message, c.value) {
				t.Errorf("%+v\n%.300s", result, output)
			}
			if strings.Contains(c.script, "sleep 10") && !strings.HasSuffix(name, "then exit") && strings.HasSuffix(output, "survived") {
				t.Error("the command was left to finish")
			}
			if c.want == LimitOutput && int64(len(output)) != c.limits.Output {
				t.Errorf("%d bytes of output were kept", len(output))
			}
		})
	}
}

func TestAHostHomeCountsAsDisk(t *testing.T) {
	spec := Spec{Command: shell("head -c 600K /dev/zero | tee a >~/a; sleep 10"), Home: folder(t), Limits: Limits{Disk: 1 << 20}}
	if result, output := run(t, spec); result.Limit != LimitDisk {
		t.Errorf("%+v\n%s", result, output)
	}
}

func TestTheKernelStopsForksBetweenPolls(t *testing.T) {
	_, limits := run(t, Spec{Command: shell("grep 'Max processes' /proc/self/limits"), Limits: Limits{Processes: 10}})
	if soft, _ := strconv.Atoi(strings.Fields(limits)[2]); soft <= 10 || soft > 50 {
		t.Error(limits)
	}
}

func TestWhatIsSharedCountsOnce(t *testing.T) {
	t.Parallel()
	// Nine shells share one large variable, and four names one file.
	const script = `big=$(head -c 8M /dev/zero | tr '\0' x); head -c 600K /dev/zero >a; ln a b; ln a c; ln a d
		for i in 1 2 3 4 5 6 7 8; do (sleep 0.8; :) & done; wait; printf 12345`
	expect(t, Spec{Command: shell(script), Limits: Limits{Memory: 48 << 20, Disk: 1 << 20, Output: 5}}, "12345")
}

// The folder stands in for the cgroup file system, which a test has no right to change.
func TestCgroupsAreMadeOnlyBelowOneThatTheServerHasToItself(t *testing.T) {
	fake := func(controllers, procs string) string {
		own := t.TempDir()
		check(t, errors.Join(set(own, "cgroup.controllers", controllers), set(own, "cgroup.procs", procs)))
		return own
	}
	server, child := os.Getppid(), os.Getpid()
	both := fmt.Sprintf("%d\n%d\n", server, child)
	if claimCgroup(fake("cpu memory\n", both), child) || claimCgroup(fake("cpu\n", both), server) {
		t.Error("claimed a cgroup that is shared, or has no memory controller")
	}
	own := fake("cpu memory\n", both)
	if !claimCgroup(own, server) {
		t.Fatal("did not claim the server's own cgroup")
	}
	group := newCgroupIn(own, 1000)
	defer group.remove()
	name := filepath.Base(group.folder.Name())
	for file, want := range map[string]string{"server/cgroup.procs": fmt.Sprint(child), "cgroup.subtree_control": "+memory", name + "/memory.max": "1000"} {
		if got, _ := os.ReadFile(filepath.Join(own, file)); string(got) != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
	}
	for kills, want := range map[string]bool{"0": false, "2": true} {
		check(t, set(group.folder.Name(), "memory.events", "max 3\noom 1\noom_kill "+kills+"\n"))
		if group.outOfMemory() != want {
			t.Errorf("outOfMemory is %v after %s kills", !want, kills)
		}
	}
}
