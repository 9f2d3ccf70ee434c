package sshd

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

func TestOpenSSHGetsStreamsAndStatus(t *testing.T) {
	f := start(t, nil)
	cmd := f.openSSH(t, "cat", "-i", f.admin.file)
	sent := strings.Repeat("0123456789", 1<<19)
	cmd.Stdin = strings.NewReader(sent)
	if exit, out, stderr := run(cmd); exit != 3 || out != sent || !strings.HasSuffix(stderr, "copied") {
		t.Errorf("exit %d, %d bytes, %s", exit, len(out), stderr)
	}
	if exit, _, stderr := run(f.openSSH(t, "panic", "-i", f.admin.file)); exit != 1 || !strings.Contains(stderr, "the forge failed") {
		t.Errorf("a panic: exit %d, %s", exit, stderr)
	}
	if _, out, stderr := run(f.openSSH(t, "whoami", "-i", f.admin.file, "-o", "SetEnv=GIT_PROTOCOL=version=2 OTHER=x")); out != f.admin.fingerprint+"version=2" {
		t.Errorf("got %s%s", out, stderr)
	}
}

func TestOnlyAClientWithNoKnownKeyGetsTheHint(t *testing.T) {
	f, stranger := start(t, nil), newKey(t)
	exit, _, stderr := run(f.openSSH(t, "whoami", "-i", stranger.file))
	if exit != 255 || !strings.Contains(stderr, stranger.fingerprint) || strings.Count(stderr, "hint:") != 1 {
		t.Errorf("exit %d, %s", exit, stderr)
	}
	var options []string
	for range 12 {
		options = append(options, "-i", newKey(t).file)
	}
	exit, out, stderr := run(f.openSSH(t, "whoami", append(options, "-i", f.agent.file)...))
	if exit != 0 || out != f.agent.fingerprint || strings.Contains(stderr, "bailey") {
		t.Errorf("exit %d, %s%s", exit, out, stderr)
	}
}

func TestIdentityIsTheKeyThatSigned(t *testing.T) {
	f := start(t, nil)
	// Given only a public key, OpenSSH offers it, cannot sign, and goes on to the next.
	offered := filepath.Join(t.TempDir(), "admin.pub")
	if err := os.WriteFile(offered, ssh.MarshalAuthorizedKey(f.admin.PublicKey()), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, out, stderr := run(f.openSSH(t, "whoami", "-i", offered, "-i", f.agent.file)); out != f.agent.fingerprint {
		t.Errorf("got %s%s", out, stderr)
	}
	if exit, out, _ := run(f.openSSH(t, "whoami", "-i", offered)); exit != 255 || out != "" {
		t.Errorf("a public key alone: exit %d, %s", exit, out)
	}
}

func TestWeakAndSlowAlgorithmsAreRefused(t *testing.T) {
	f := start(t, nil)
	for _, offer := range []ssh.Config{
		{KeyExchanges: []string{ssh.InsecureKeyExchangeDH14SHA1}},
		{Ciphers: []string{ssh.CipherChaCha20Poly1305}},
		{Ciphers: []string{ssh.CipherAES128CTR}, MACs: []string{ssh.HMACSHA1}},
	} {
		config := clientConfig(f.admin)
		config.Config = offer
		if _, err := ssh.Dial("tcp", f.addr, config); err == nil || !strings.Contains(err.Error(), "no common algorithm") {
			t.Errorf("%+v: got %v", offer, err)
		}
	}
}

func TestRSAKeysSignWithSHA2Only(t *testing.T) {
	key := must(ssh.NewSignerFromKey(must(rsa.GenerateKey(rand.Reader, 2048))))
	s := New(Config{HostKey: key, Known: func(context.Context, string) bool { return true }})
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	served := make(chan error)
	go func() { served <- s.Serve(l) }()
	const sha1, sha2 = ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA256
	for _, c := range []struct{ host, user string }{{sha2, sha2}, {sha1, sha2}, {sha2, sha1}} {
		config := clientConfig(must(ssh.NewSignerWithAlgorithms(key.(ssh.AlgorithmSigner), []string{c.user})))
		config.HostKeyAlgorithms = []string{c.host}
		if _, err := ssh.Dial("tcp", l.Addr().String(), config); (err == nil) != (c.host == c.user) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if err := errors.Join(s.Shutdown(t.Context()), <-served); err != nil {
		t.Error(err)
	}
}

func TestOnlyCommandsAreOffered(t *testing.T) {
	f := start(t, nil)
	client := f.dial(t)
	session := must(client.NewSession())
	_, forward := client.Dial("tcp", f.addr)
	_, listen := client.Listen("tcp", "127.0.0.1:0")
	for name, err := range map[string]error{
		"forwarding": forward, "listening": listen,
		"a subsystem": session.RequestSubsystem("sftp"), "a variable": session.Setenv("PATH", "x"),
	} {
		if err == nil {
			t.Errorf("%s was granted", name)
		}
	}
	if must(session.SendRequest("auth-agent-req@openssh.com", true, nil)) {
		t.Error("an agent was granted")
	}
}

func TestAHangUpEndsTheCommand(t *testing.T) {
	f := start(t, nil)
	for _, command := range []string{"read", "write", "wait"} {
		client := f.dial(t)
		f.begin(t, client, command).Close()
		if err := <-f.ended; err == nil {
			t.Errorf("%s: a closed channel passed for a clean end", command)
		}
		f.begin(t, client, command)
		client.Close()
		if err := <-f.ended; err == nil {
			t.Errorf("%s: a closed connection passed for a clean end", command)
		}
	}
}

func TestKillingOneMultiplexedClientEndsOnlyItsCommand(t *testing.T) {
	f := start(t, nil)
	t.Chdir(t.TempDir()) // a socket's path must be short
	shared := []string{"-i", f.admin.file, "-o", "ControlPath=mux", "-o", "ControlMaster=auto"}
	for _, role := range []string{"master", "passenger"} {
		cmd := f.openSSH(t, "wait", shared...)
		if err := cmd.Start(); err != nil {
			t.Fatal(role, err)
		}
		<-f.started
		kill := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		if role == "master" {
			defer kill()
		} else {
			kill()
		}
	}
	if err := <-f.ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the command ended with %v", err)
	}
	if _, out, stderr := run(f.openSSH(t, "whoami", "-o", "ControlPath=mux", "-i", f.agent.file)); out != f.admin.fingerprint || len(f.ended) > 0 {
		t.Errorf("the shared connection did not recoverPanic: %s%s", out, stderr)
	}
}

func TestLimits(t *testing.T) {
	f := start(t, func(l *limits) { l.handshakes, l.spare = 1, 0 })
	client := f.dial(t)
	must(client.NewSession())
	if _, err := f.dial(t).NewSession(); err == nil || !strings.Contains(err.Error(), "their kind is 1") {
		t.Errorf("a session too many: %v", err)
	}
	waiting := must(net.Dial("tcp", f.addr))
	defer waiting.Close()
	must(waiting.Read(make([]byte, 1))) // an authenticated connection no longer counts
	f.dial(t)
	if _, err := io.ReadAll(waiting); err != nil {
		t.Errorf("the idle handshake did not give way to a newcomer: %v", err)
	}
}

func TestAStalledHandshakeIsDropped(t *testing.T) {
	f := start(t, func(l *limits) { l.handshake = 50 * time.Millisecond })
	stalled := must(net.Dial("tcp", f.addr))
	defer stalled.Close()
	if _, err := io.ReadAll(stalled); err != nil {
		t.Error(err)
	}
}

// mutable is a socket whose writes can be made to vanish, as when a laptop's lid closes.
type mutable struct {
	net.Conn
	muted  atomic.Bool
	writes atomic.Int64
}

func (m *mutable) Write(p []byte) (int, error) {
	if m.writes.Add(1); m.muted.Load() {
		return len(p), nil
	}
	return m.Conn.Write(p)
}

func TestKeepalivesDropOnlyADeadPeer(t *testing.T) {
	f := start(t, func(l *limits) { l.keepalive = time.Second }) // a stall of three of these passes for silence
	socket := &mutable{Conn: must(net.Dial("tcp", f.addr))}
	peer, channels, requests, err := ssh.NewClientConn(socket, f.addr, clientConfig(f.admin))
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close()
	f.begin(t, ssh.NewClient(peer, channels, requests), "wait")
	for enough := socket.writes.Load() + silentProbes; socket.writes.Load() < enough; time.Sleep(10 * time.Millisecond) {
		if len(f.ended) > 0 {
			t.Fatal("a peer that answers was dropped")
		}
	}
	socket.muted.Store(true)
	if err := <-f.ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the command ended with %v", err)
	}
}

func TestShutdownDeliversLastOutput(t *testing.T) {
	f := start(t, nil)
	idle, busy := f.dial(t), f.dial(t)
	running := f.begin(t, busy, "wait")
	shutdown := make(chan error, 1)
	go func() {
		<-f.started
		shutdown <- f.Shutdown(t.Context())
	}()
	if exit, out, stderr := run(f.openSSH(t, "drain", "-i", f.admin.file)); exit != 4 || len(out) != floodSize {
		t.Errorf("exit %d, %d bytes, %s", exit, len(out), stderr)
	}
	if out, err := must(busy.NewSession()).CombinedOutput("whoami"); err == nil || !strings.Contains(string(out), "shutting down") {
		t.Errorf("a new command: %s, %v", out, err)
	}
	if err := idle.Wait(); err == nil || len(shutdown) > 0 {
		t.Errorf("the idle connection ended with %v, and shutdown must still wait for a command", err)
	}
	running.Close()
	if err := <-shutdown; err != nil {
		t.Error(err)
	}
}

func TestShutdownCancelsWhenOutOfTime(t *testing.T) {
	f := start(t, nil)
	client := f.dial(t)
	f.begin(t, client, "write")
	f.begin(t, client, "read")
	f.begin(t, client, "wait")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := f.Shutdown(ctx); !errors.Is(err, context.Canceled) || len(f.ended) != 3 {
		t.Errorf("got %v after %d commands ended", err, len(f.ended))
	}

	// With no command stuck, nothing needs the cut, which a slow machine could make before the last words.
	f = start(t, func(l *limits) { l.linger = time.Minute })
	client = f.dial(t)
	polite, exited := f.begin(t, client, "wait"), make(chan error, 1)
	go func() {
		exited <- polite.Wait()
		client.Close()
	}()
	_ = f.Shutdown(ctx) // as above
	if exit, ok := errors.AsType[*ssh.ExitError](<-exited); !ok || exit.ExitStatus() != 4 {
		t.Errorf("the cancelled command's status: %v", exit)
	}
}

// plainListener hides that its sockets are TCP, which turns quick acknowledgements off.
type plainListener struct{ net.Listener }

func (l plainListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return struct{ net.Conn }{socket}, err
}

func BenchmarkOpenSSHWhoami(b *testing.B) {
	f := start(b, nil)
	plain := plainListener{must(net.Listen("tcp", "127.0.0.1:0"))}
	go func() { _ = f.Serve(plain) }() // ends with the fixture
	for _, c := range []struct{ name, addr string }{{"quick-ack", f.addr}, {"delayed-ack", plain.Addr().String()}} {
		b.Run(c.name, func(b *testing.B) {
			f.addr = c.addr
			for b.Loop() {
				if exit, _, stderr := run(f.openSSH(b, "whoami", "-i", f.admin.file)); exit != 0 {
					b.Fatal(stderr)
				}
			}
		})
	}
}
