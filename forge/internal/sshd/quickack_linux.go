package sshd

import (
	"io"
	"net"
	"syscall"
)

// quickAck acknowledges what it reads at once. OpenSSH holds back a small write until its last one
// is acknowledged, and Linux would delay that by 40 ms, twice in a handshake. The kernel keeps
// clearing the option, so it is set after every read.
func quickAck(socket net.Conn) io.Reader {
	if tcp, ok := socket.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return ackingReader{tcp, raw}
		}
	}
	return socket
}

type ackingReader struct {
	socket io.Reader
	raw    syscall.RawConn
}

func (r ackingReader) Read(p []byte) (int, error) {
	n, err := r.socket.Read(p)
	// A failure costs only speed.
	_ = r.raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	return n, err
}
