//go:build !linux

package sshd

import (
	"io"
	"net"
)

// quickAck does nothing here: TCP_QUICKACK is Linux's.
func quickAck(socket net.Conn) io.Reader { return socket }
