package sandbox

import (
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// dialTimeout is spent only on a listener whose queue is full.
const dialTimeout = 10 * time.Second

func (p *process) Enter() (net.Conn, error) {
	socket, err := p.askForSocket(wire.Enter)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileConn(socket)
}

// Dial also tries IPv6, since that is where a server which is told to listen on localhost may do so.
func (p *process) Dial(port uint16) (net.Conn, error) {
	if conn, err := p.dial(wire.Socket4, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)}); err == nil {
		return conn, nil
	}
	return p.dial(wire.Socket6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: int(port)})
}

func (p *process) dial(order byte, address unix.Sockaddr) (net.Conn, error) {
	socket, err := p.askForSocket(order)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	fd := int(socket.Fd())
	if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, new(unix.NsecToTimeval(int64(dialTimeout)))); err != nil {
		return nil, os.NewSyscallError("setsockopt", err)
	}
	if unix.Connect(fd, address) != nil {
		return nil, ErrNoAnswer
	}
	conn, err := net.FileConn(socket)
	// With nobody listening, the kernel may pick that very port as the socket's own, and connect it to itself.
	if err == nil && conn.LocalAddr().String() == conn.RemoteAddr().String() {
		conn.Close()
		return nil, ErrNoAnswer
	}
	return conn, err
}

func (p *process) askForSocket(order byte) (*os.File, error) {
	fds, err := p.ask(order)
	if err != nil {
		return nil, err
	}
	if len(fds) == 0 {
		return nil, ErrNoAnswer
	}
	return os.NewFile(uintptr(fds[0]), "socket"), nil
}
