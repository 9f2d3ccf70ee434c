package foreign

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// refuseOnce serves one SSH session, which lists a branch and then refuses the request on its standard error.
func refuseOnce(listener net.Listener, key ssh.Signer, reason string) error {
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	defer conn.Close()
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	server, channels, _, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return err
	}
	session, requests, err := (<-channels).Accept()
	if err != nil {
		return err
	}
	if err := (<-requests).Reply(true, nil); err != nil {
		return err
	}
	branch := object.EmptyTree.String() + " refs/heads/main\x00ofs-delta\n"
	fmt.Fprintf(session, "%04x%s0000", len(branch)+4, branch)
	if _, err := io.Copy(io.Discard, session); err != nil {
		return err
	}
	fmt.Fprintln(session.Stderr(), reason)
	session.Close()
	_ = server.Wait() // until the client hangs up
	return nil
}

func TestAHostsReasonOverSSHIsRepeated(t *testing.T) {
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	const reason = "The project is archived."
	served := make(chan error, 1)
	go func() { served <- refuseOnce(listener, key, reason) }()

	remote := Remote{
		URL: &url.URL{Scheme: "ssh", Host: listener.Addr().String(), Path: "/demo"},
		Key: key, HostKey: ssh.FingerprintSHA256(key.PublicKey()), AllowPrivate: true,
	}
	visit, err := remote.ToFetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	err = visit.Fetch(t.Context(), io.Discard, func(context.Context, io.Reader) error { return nil })
	if visit.Close(); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v", err)
	}
	if err := <-served; err != nil {
		t.Error(err)
	}
}
