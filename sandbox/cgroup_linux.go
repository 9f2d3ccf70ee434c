package sandbox

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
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

// claimCgroup enables the memory controller below the server's own cgroup, if the server is alone in
// it. A cgroup with such children may hold no process, so the server first moves down a level.
func claimCgroup(own string, pid int) bool {
	server := strconv.Itoa(pid)
	if !slices.Contains(words(own, "cgroup.controllers"), "memory") || !slices.Equal(words(own, "cgroup.procs"), []string{server}) {
		return false
	}
	leaf := filepath.Join(own, "server")
	return os.MkdirAll(leaf, 0o755) == nil && set(leaf, "cgroup.procs", server) == nil && set(own, "cgroup.subtree_control", "+memory") == nil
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

// ranOut reports whether the kernel killed the sandbox for its memory.
func (c *cgroup) ranOut() bool {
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
