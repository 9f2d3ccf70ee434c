package sshd

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"golang.org/x/crypto/ssh"
)

func TestMain(m *testing.M) { proof.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type key struct {
	ssh.Signer
	file, fingerprint string
}

func newKey(t testing.TB) key {
	_, private, _ := ed25519.GenerateKey(nil)
	k := key{Signer: must(ssh.NewSignerFromKey(private)), file: filepath.Join(t.TempDir(), "key")}
	k.fingerprint = ssh.FingerprintSHA256(k.PublicKey())
	if err := os.WriteFile(k.file, pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))), 0o600); err != nil {
		t.Fatal(err)
	}
	return k
}

const floodSize = 8 << 20 // more than a channel's window

// fixture is a server on loopback that knows two keys, with commands that report on themselves.
type fixture struct {
	*Server
	addr         string
	admin, agent key
	started      chan struct{}
	ended        chan error
}

func start(t testing.TB, tune func(*limits)) *fixture {
	f := &fixture{admin: newKey(t), agent: newKey(t), started: make(chan struct{}, 8), ended: make(chan error, 8)}
	limits := defaultLimits
	if tune != nil {
		tune(&limits)
	}
	f.Server = newServer(Config{HostKey: newKey(t), Commands: 1, Handle: f.handle, Known: func(_ context.Context, fingerprint string) bool {
		return fingerprint == f.admin.fingerprint || fingerprint == f.agent.fingerprint
	}}, limits)
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	f.addr = l.Addr().String()
	served := make(chan error)
	go func() { served <- f.Serve(l) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Minute)
		defer cancel()
		if shutdown, serve := f.Shutdown(ctx), <-served; shutdown != nil || serve != nil {
			t.Errorf("Shutdown: %v; Serve: %v", shutdown, serve)
		}
	})
	return f
}

func (f *fixture) handle(ctx context.Context, s Session) int {
	var err error
	switch s.Command {
	case "whoami":
		fmt.Fprint(s.Out, s.Fingerprint, s.GitProtocol)
		return 0
	case "panic":
		panic("on purpose")
	case "cat":
		if _, err := io.Copy(s.Out, s.In); err != nil || ctx.Err() != nil {
			return 1
		}
		fmt.Fprint(s.Err, "copied")
		return 3
	}
	f.started <- struct{}{}
	switch s.Command {
	case "drain":
		<-f.accepting.Done()
		_, err = s.Out.Write(make([]byte, floodSize))
	case "read":
		_, err = io.ReadAll(s.In)
		<-ctx.Done()
	case "write":
		for err == nil {
			_, err = s.Out.Write(make([]byte, 1<<16))
		}
		<-ctx.Done()
	case "wait":
		<-ctx.Done()
		err = ctx.Err()
		fmt.Fprint(s.Err, "cancelled")
	}
	f.ended <- err
	return 4
}

// openSSH prepares the real client, cut off from the user's own configuration and agent.
func (f *fixture) openSSH(t testing.TB, command string, options ...string) *exec.Cmd {
	host, port, _ := net.SplitHostPort(f.addr)
	cmd := exec.CommandContext(t.Context(), "ssh", slices.Concat([]string{
		"-F", os.DevNull, "-p", port, "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=" + os.DevNull,
	}, options, []string{"anyone@" + host}, strings.Fields(command))...)
	return cmd
}

func run(cmd *exec.Cmd) (exit int, stdout, stderr string) {
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		return -1, "", err.Error()
	}
	return cmd.ProcessState.ExitCode(), out.String(), errOut.String()
}

func clientConfig(keys ...ssh.Signer) *ssh.ClientConfig {
	return &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(keys...)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}
}

func (f *fixture) dial(t testing.TB) *ssh.Client {
	client := must(ssh.Dial("tcp", f.addr, clientConfig(f.admin)))
	t.Cleanup(func() { client.Close() })
	return client
}

// begin starts a command whose input stays open and whose output nobody reads.
func (f *fixture) begin(t testing.TB, client *ssh.Client, command string) *ssh.Session {
	session := must(client.NewSession())
	must(session.StdinPipe())
	must(session.StdoutPipe())
	if err := session.Start(command); err != nil {
		t.Fatal(err)
	}
	<-f.started
	return session
}
