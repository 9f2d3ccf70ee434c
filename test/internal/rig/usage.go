package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Ulimit starts the server, from now on, under a limit of the shell's such as "-n 200".
func (f *Forge) Ulimit(limit string) {
	f.Prepare = func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit " + limit + ` && exec "$0" "$@"`}, cmd.Args...)
	}
}

// Children lists the server's processes, zombies included.
func (f *Forge) Children() (pids []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range processes {
		if status, _ := os.ReadFile(path); bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", f.Pid())) {
			pids = append(pids, filepath.Base(filepath.Dir(path)))
		}
	}
	return pids
}
