package sandbox

import (
	"context"
	"fmt"
	"os"
)

// hostID is the host user and group of a root server's sandboxes. Debian and systemd give it to no account.
const hostID = 65530

// Native is the [Executor] that isolates with this machine's Linux kernel: namespaces, Landlock
// and seccomp. On other systems it refuses. The zero value is ready to use.
type Native struct{}

var _ Executor = Native{}

// hostOwner returns the host user and group that commands run as: the caller's own, unless the caller
// is root. Were they root's, chmod u+s inside would leave a setuid-root file outside.
func hostOwner() (uid, gid int) {
	if !isRoot() {
		return os.Geteuid(), os.Getegid()
	}
	return hostID, hostID
}

func isRoot() bool { return os.Geteuid() == 0 }

// Probe implements [Executor] by running a sandbox that does nothing.
func (n Native) Probe(ctx context.Context) error {
	result, err := Run(ctx, n, Spec{Command: []string{"/bin/sh", "-c", ":"}})
	if err == nil && result.ExitCode != 0 {
		return fmt.Errorf("a shell that does nothing ended with status %d in the sandbox %s", result.ExitCode, result.Message)
	}
	return err
}
