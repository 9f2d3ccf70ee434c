package peering

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// mockHome takes one connection, and hands over each channel that is asked for on it.
func mockHome(t *testing.T) (*link, Peer, <-chan ssh.NewChannel) {
	t.Helper()
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	asked := make(chan ssh.NewChannel, 2)
	go func() {
		defer listener.Close()
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		if _, channels, _, err := ssh.NewServerConn(conn, config); err == nil {
			for channel := range channels {
				asked <- channel
			}
		}
	}()
	l := &link{key: key}
	t.Cleanup(l.close)
	return l, Peer{Name: "a", Address: listener.Addr().String(), Key: key.PublicKey()}, asked
}

func begin(ctx context.Context, l *link, peer Peer, verb string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		ended <- l.exchange(ctx, peer, Request{Verb: verb}, nil, func(reply, io.Reader) error { return nil })
	}()
	return ended
}

func TestACancelledWatchDoesNotCutASyncBesideIt(t *testing.T) {
	l, peer, asked := mockHome(t)
	synced := begin(t.Context(), l, peer, verbPull)
	pull, requests, err := (<-asked).Accept()
	if err == nil {
		err = errors.Join((<-requests).Reply(true, nil), readMessage(bufio.NewReader(pull), new(Request)))
	}
	if err != nil {
		t.Fatal(err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	watched := begin(ctx, l, peer, verbWatch)
	watch := <-asked
	cancel()
	_ = watch.Reject(ssh.ResourceShortage, "") // if the connection is gone, the sync says so
	if err := <-watched; !errors.Is(err, context.Canceled) {
		t.Errorf("the watch ends with %v", err)
	}
	if err := errors.Join(Conclude(pull, nil), <-synced); err != nil {
		t.Errorf("the sync ends with %v", err)
	}
}

func TestACancelledExchangeLeavesAPeerThatSaysNothing(t *testing.T) {
	l, peer, asked := mockHome(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended := begin(ctx, l, peer, verbWatch)
	<-asked
	cancel()
	select {
	case err := <-ended:
		if !errors.Is(err, context.Canceled) {
			t.Errorf("it ends with %v", err)
		}
	case <-time.After(connectTimeout - grace):
		t.Error("it waits for the time limit")
	}
}
