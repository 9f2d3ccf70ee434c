package pid1

import (
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// listen brings up the sandbox's network and opens the listeners that the server will accept on.
// A socket stays in the namespace where it was made, whoever holds it.
func listen(plan *wire.Plan) []int {
	must("set the host name", unix.Sethostname([]byte("sandbox")))
	mustOr(wire.Forbidden, "bring up loopback", raiseLoopback())
	var listeners []int
	open := func(name string, family int, address unix.Sockaddr) {
		fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		must("listen on "+name, err)
		must("listen on "+name, unix.Bind(fd, address))
		must("listen on "+name, unix.Listen(fd, unix.SOMAXCONN))
		listeners = append(listeners, fd)
	}
	for _, port := range plan.Ports {
		open("port "+strconv.FormatInt(port, 10), unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)})
	}
	if plan.Socket {
		open(wire.SocketPath, unix.AF_UNIX, &unix.SockaddrUnix{Name: wire.SocketPath})
	}
	return listeners
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
