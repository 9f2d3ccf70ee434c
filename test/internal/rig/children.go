package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Process is one that the server has started.
type Process struct{ Pid, Command string }

// Descendants lists the server's children, and theirs.
func (f *Forge) Descendants() []Process {
	if !f.running() {
		return nil
	}
	return descendants(fmt.Sprint(f.Pid()))
}

func descendants(pid string) (all []Process) {
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task/*/children"))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may end at any time
		for child := range strings.FieldsSeq(string(children)) {
			all = append(append(all, Process{child, commandOf(child)}), descendants(child)...)
		}
	}
	return all
}

// commandOf is empty for a process that has ended.
func commandOf(pid string) string {
	words, _ := os.ReadFile(filepath.Join("/proc", pid, "cmdline"))
	return strings.ReplaceAll(string(words), "\x00", " ")
}

// mustHaveEnded gives the kernel time to end what has been killed.
func (f *Forge) mustHaveEnded(processes []Process) {
	f.t.Helper()
	ended := func(p Process) bool { return p.Command == "" || commandOf(p.Pid) != p.Command }
	for deadline := time.Now().Add(patience / 8); len(processes) > 0; time.Sleep(10 * time.Millisecond) {
		if processes = slices.DeleteFunc(processes, ended); len(processes) > 0 && time.Now().After(deadline) {
			f.t.Errorf("the forge has stopped, and left these running: %v", processes)
			return
		}
	}
}
