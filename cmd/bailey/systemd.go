package main

import (
	"net"
	"os"
)

// notifyReady tells systemd, if that started the forge, that it now accepts connections. See sd_notify(3).
func notifyReady() error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return nil
	}
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte("READY=1"))
	return err
}
