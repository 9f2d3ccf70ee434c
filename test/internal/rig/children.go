package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Children lists the server's processes, zombies included.
func (f *Forge) Children() []string { return childrenOf(fmt.Sprint(f.Pid())) }

func childrenOf(pid string) (pids []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range processes {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+pid+"\n") {
			pids = append(pids, filepath.Base(filepath.Dir(path)))
		}
	}
	return pids
}

type process struct{ pid, command string }

// descendants lists the server's children, and theirs.
func (f *Forge) descendants() (all []process) {
	if !f.running() {
		return nil
	}
	for todo := f.Children(); len(todo) > 0; todo = append(todo[1:], childrenOf(todo[0])...) {
		all = append(all, process{todo[0], commandOf(todo[0])})
	}
	return all
}

// commandOf is empty for a process that has ended.
func commandOf(pid string) string {
	words, _ := os.ReadFile(filepath.Join("/proc", pid, "cmdline"))
	return strings.ReplaceAll(string(words), "\x00", " ")
}

// mustHaveEnded gives the kernel time to end what has been killed.
func (f *Forge) mustHaveEnded(processes []process) {
	f.t.Helper()
	ended := func(p process) bool { return p.command == "" || commandOf(p.pid) != p.command }
	for deadline := time.Now().Add(hangTimeout / 8); len(processes) > 0; time.Sleep(10 * time.Millisecond) {
		if processes = slices.DeleteFunc(processes, ended); len(processes) > 0 && time.Now().After(deadline) {
			f.t.Errorf("the forge has stopped, and left these running: %v", processes)
			return
		}
	}
}
