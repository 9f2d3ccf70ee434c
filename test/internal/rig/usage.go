package rig

import "os/exec"

// Ulimit starts the server, from now on, under a limit of the shell's such as "-n 200".
func (f *Forge) Ulimit(limit string) {
	f.Prepare = func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit " + limit + ` && exec "$0" "$@"`}, cmd.Args...)
	}
}
