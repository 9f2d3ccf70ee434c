package pid1

import (
	"strconv"
	"syscall"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

const backlog = 4096

// listen brings up the sandbox's network and opens the listeners that the server will accept on.
// A socket stays in the namespace where it was made, whoever holds it.
func listen(plan *wire.Plan) []int {
	must("set the host name", syscall.Sethostname([]byte("sandbox")))
	mustOr(wire.Forbidden, "bring up loopback", bringUpLoopback())
	if len(plan.Sidecars) > 0 { // an image's server may expect to be root, and to listen on port 80
		must("open the low ports", writeFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"))
	}
	var listeners []int
	open := func(name string, family int, address syscall.Sockaddr) {
		fd, err := syscall.Socket(family, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		must("listen on "+name, err)
		must("listen on "+name, syscall.Bind(fd, address))
		must("listen on "+name, syscall.Listen(fd, backlog))
		listeners = append(listeners, fd)
	}
	for _, port := range plan.Ports {
		open("port "+strconv.FormatInt(port, 10), syscall.AF_INET, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)})
	}
	if plan.Socket {
		open(wire.SocketPath, syscall.AF_UNIX, &syscall.SockaddrUnix{Name: wire.SocketPath})
	}
	return listeners
}

func bringUpLoopback() error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	return setInterfaceFlags(fd, "lo", syscall.IFF_UP|syscall.IFF_LOOPBACK|syscall.IFF_RUNNING)
}
