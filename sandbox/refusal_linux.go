package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

const containerFix = "in a container, start it with --security-opt seccomp=unconfined " +
	"--security-opt apparmor=unconfined --security-opt systempaths=unconfined"

var errRootCannotMount = fault.New(fault.Conflict, "runs are unavailable: the server is root but may not mount, so it cannot set up user namespaces for them").
	Hint("serve as an ordinary user, or give the server CAP_SYS_ADMIN; also, %s", containerFix)

// namespaceSwitches are the sysctls that keep user namespaces from working.
var namespaceSwitches = []struct{ name, forbids, fix string }{
	{"user.max_user_namespaces", "0", "run `sysctl -w user.max_user_namespaces=15000` as root"},
	{"kernel.unprivileged_userns_clone", "0", "run `sysctl -w kernel.unprivileged_userns_clone=1` as root"},
	{"kernel.apparmor_restrict_unprivileged_userns", "1", "give the bailey binary an AppArmor profile with `userns,` " +
		"(see docs/reference/sandbox.md), or run `sysctl -w kernel.apparmor_restrict_unprivileged_userns=0` as root"},
}

// namespaceFix picks the fix from the host's /proc/sys.
func namespaceFix(sysctls fs.FS) string {
	for _, s := range namespaceSwitches {
		value, err := fs.ReadFile(sysctls, strings.ReplaceAll(s.name, ".", "/"))
		if err == nil && strings.TrimSpace(string(value)) == s.forbids {
			return s.fix
		}
	}
	return containerFix + "; under systemd, remove RestrictNamespaces=, ProtectKernelTunables= and ProtectProc= from the unit; " +
		"otherwise raise the sysctl user.max_user_namespaces"
}

func forbidden(doing string, err error) error {
	return fault.New(fault.Conflict, "runs are unavailable: this host forbids the user namespaces that isolate them (%s: %v)", doing, err).
		Hint("%s", namespaceFix(os.DirFS("/proc/sys")))
}

// launchError explains why the first process did not start.
func launchError(err error) error {
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.EPERM, syscall.EACCES, syscall.ENOSPC, syscall.EUSERS, syscall.EINVAL, syscall.ENOSYS:
		return forbidden("create namespaces", errno)
	}
	return fmt.Errorf("start a sandbox: %w", err)
}

// reportError explains why the first process gave up.
func reportError(report wire.Report, spec Spec) error {
	errno, command := syscall.Errno(report.Number), spec.Command[0]
	switch report.Kind {
	case wire.Forbidden:
		return forbidden(report.Text, errno)
	case wire.NoLandlock:
		return fault.New(fault.Conflict, "runs are unavailable: this kernel lacks Landlock version 2 (%v)", errno).
			Hint("use Linux 5.19 or later, with landlock in the lsm= boot parameter or CONFIG_LSM")
	case wire.NoSeccomp:
		return fault.New(fault.Conflict, "runs are unavailable: the seccomp filter did not load (%v)", errno).
			Hint("use an amd64 or arm64 kernel built with CONFIG_SECCOMP_FILTER")
	case wire.NoOverlay:
		return fault.New(fault.Internal, "images are unavailable: this host does not let a user namespace mount overlayfs (%v)", errno).
			Hint("an admin can run `modprobe overlay`, and keep the data directory on a local file system")
	case wire.NotFound:
		if spec.Image != nil {
			return fault.New(fault.NotFound, "command %.200q not found in the image", command).
				Hint("write ./NAME for a file in the repository, and sh -c '...' for a shell line; or add the tool to the image")
		}
		return fault.New(fault.NotFound, "command %.200q not found in the sandbox", command).
			Hint("write ./NAME for a file in the repository, and sh -c '...' for a shell line; " +
				"a tool outside the system folders needs `bailey serve --mount DIR`")
	case wire.NotStarted:
		return fault.New(fault.Invalid, "command %.200q cannot start: %v", command, errno).Hint("%s", execFix(errno))
	}
	return fmt.Errorf("sandbox: %s: %w", report.Text, errno)
}

func execFix(errno syscall.Errno) string {
	switch errno {
	case syscall.EACCES:
		return "it is not an executable file; chmod +x it, or start it with its interpreter, as in `sh FILE`"
	case syscall.ENOENT:
		return "the file exists but its interpreter does not; check the #! line, which must end in LF and not CRLF"
	case syscall.ENOEXEC:
		return "begin a script with a line such as #!/bin/sh, with no byte order mark before it; build a binary for this machine"
	case syscall.E2BIG:
		return "pass long text in a file"
	}
	return "check the file, and try again"
}
