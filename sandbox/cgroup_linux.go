package sandbox

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A cgroup makes one sandbox's memory limit exact. It is nil where the server was given no cgroup v2
// of its own, and the first process's polling is then all there is.
type cgroup struct{ folder *os.File }

// cgroupParent is the folder for sandboxes' cgroups, or "".
var cgroupParent = sync.OnceValue(func() string {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(membership)) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok {
			if own := filepath.Join("/sys/fs/cgroup", name); claimCgroup(own, os.Getpid()) {
				return own
			}
		}
	}
	return ""
})

// claimCgroup enables the memory controller below the server's own cgroup, if that holds only the server
// and what it has started. A cgroup with such children may hold no process, so they first move down a level.
func claimCgroup(own string, pid int) bool {
	server, leaf := strconv.Itoa(pid), filepath.Join(own, "server")
	stranger := func(member string) bool { return !descends(member, server) }
	if !slices.Contains(words(own, "cgroup.controllers"), "memory") || slices.ContainsFunc(words(own, "cgroup.procs"), stranger) ||
		os.MkdirAll(leaf, 0o755) != nil || set(leaf, "cgroup.procs", server) != nil {
		return false
	}
	const rounds = 10 // a child may start another before it has been moved, or take a moment to exit
	for round := range rounds {
		time.Sleep(time.Duration(round) * time.Millisecond)
		for _, member := range slices.DeleteFunc(words(own, "cgroup.procs"), stranger) {
			_ = set(leaf, "cgroup.procs", member) // it may have ended
		}
		if set(own, "cgroup.subtree_control", "+memory") == nil {
			return true
		}
	}
	return false
}

// descends reports whether a process is another or was started by it. So does one that has ended, which is in nobody's way.
func descends(pid, ancestor string) bool {
	for pid != ancestor {
		if pid == "0" { // above the first process, or outside this namespace
			return false
		}
		stat, err := os.ReadFile(filepath.Join("/proc", pid, "stat"))
		if err != nil {
			number, _ := strconv.Atoi(pid)
			return errors.Is(syscall.Kill(number, 0), syscall.ESRCH) // or else /proc only hides it
		}
		pid = strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[1] // after its name and state
	}
	return true
}

func newCgroup(memory int64) *cgroup {
	if parent := cgroupParent(); parent != "" {
		return newCgroupIn(parent, memory)
	}
	return nil
}

func newCgroupIn(parent string, memory int64) *cgroup {
	name := filepath.Join(parent, "sandbox-"+rand.Text())
	err := errors.Join(os.Mkdir(name, 0o755), set(name, "memory.max", strconv.FormatInt(memory, 10)), set(name, "memory.oom.group", "1"))
	if err == nil {
		_ = set(name, "memory.swap.max", "0") // absent on a kernel without swap
		if folder, err := os.Open(name); err == nil {
			return &cgroup{folder}
		}
	}
	os.Remove(name)
	return nil
}

// outOfMemory reports whether the kernel killed the sandbox for its memory.
func (c *cgroup) outOfMemory() bool {
	if c == nil {
		return false
	}
	events := words(c.folder.Name(), "memory.events")
	i := slices.Index(events, "oom_kill")
	return i >= 0 && i+1 < len(events) && events[i+1] != "0"
}

func (c *cgroup) remove() {
	if c != nil {
		c.folder.Close()
		os.Remove(c.folder.Name())
	}
}

// words returns nothing for a file that cannot be read.
func words(folder, file string) []string {
	content, _ := os.ReadFile(filepath.Join(folder, file))
	return strings.Fields(string(content))
}

func set(folder, file, value string) error {
	return os.WriteFile(filepath.Join(folder, file), []byte(value), 0o644)
}
