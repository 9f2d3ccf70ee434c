package nomad

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Hub is an address of the test's own network namespace, and the only one that a node has a route to. The guide uses it too.
const Hub = "10.0.0.1"

const linkPrefix = "node"

// Capabilities let a test make namespaces and links. They count only in its own user namespace.
var Capabilities = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}

// keepCapabilities keeps them from the forges and agents that this process starts.
var keepCapabilities = sync.OnceValue(func() error {
	if _, _, errno := syscall.AllThreadsSyscall6(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	return nil
})

func checkIsolation() error {
	if os.Getenv(IsolatedVariable) == "" || os.Getuid() == 0 {
		return errors.New("these tests start Nomad only as an ordinary user, in a network of their own: run `make test-cluster`")
	}
	links, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Name != "lo" && !strings.HasPrefix(link.Name, linkPrefix) {
			return fmt.Errorf("the interface %s may lead out of the test's network", link.Name)
		}
	}
	return keepCapabilities()
}

// PrepareNetwork gives a new network namespace its addresses.
func PrepareNetwork() error {
	if err := checkIsolation(); err != nil {
		return err
	}
	return ip("link set lo up", "address add "+Hub+"/32 dev lo")
}

func capable(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{AmbientCaps: Capabilities}
	return cmd
}

func ip(commands ...string) error {
	cmd := capable("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %q: %w: %s", commands, err, out)
	}
	return nil
}
