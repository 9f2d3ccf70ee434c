package foreign

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/capped"
	"github.com/bailey-forge/bailey/internal/fault"
	"golang.org/x/crypto/ssh"
)

// lastWords is how long a host that has failed gets to finish saying why.
const lastWords = 2 * time.Second

type overSSH struct {
	net.Conn
	in  io.WriteCloser
	out *bufio.Reader

	stderr capped.Start
	ended  chan struct{} // closed once stderr is complete
}

func (r Remote) openSSH(ctx context.Context, service string, args ...string) (conversation, error) {
	conn, err := r.dial(ctx, "tcp", net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "22")))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	c, err := r.startService(conn, service, args)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (r Remote) startService(conn net.Conn, service string, args []string) (*overSSH, error) {
	client, channels, requests, err := ssh.NewClientConn(conn, r.URL.Host, &ssh.ClientConfig{
		User: cmp.Or(r.URL.User.Username(), "git"), Auth: []ssh.AuthMethod{ssh.PublicKeys(r.Key)}, HostKeyCallback: r.checkHostKey,
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256},
	})
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return nil, r.keyRefused("refused the key")
	}
	if err != nil {
		return nil, err
	}
	session, err := ssh.NewClient(client, channels, requests).NewSession()
	if err != nil {
		return nil, err
	}
	in, _ := session.StdinPipe() // these fail only once the session has started
	out, _ := session.StdoutPipe()
	stderr, _ := session.StderrPipe()
	path := strings.TrimPrefix(r.URL.Path, "/~/")
	words := append([]string{service, "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"}, args...)
	if err := session.Start(strings.Join(words, " ")); err != nil {
		return nil, err
	}
	c := &overSSH{Conn: conn, in: in, out: bufio.NewReader(out), stderr: capped.Start{Limit: maxExplanationRead}, ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		_, _ = io.Copy(&c.stderr, stderr) // unread, it would use up the channel's window
	}()
	if _, err := c.out.Peek(1); err != nil {
		return nil, r.keyRefused("said: " + r.quote(c.complaint()))
	}
	return c, nil
}

func (c *overSSH) complaint() string {
	select {
	case <-c.ended:
	case <-time.After(lastWords):
	}
	c.Close()
	<-c.ended
	return c.stderr.String()
}

func (r Remote) keyRefused(how string) error {
	return fault.New(fault.Denied, "%s %s", r.URL.Host, how).
		Hint("check the address, and add this there as the repository's deploy key:\n%s", bytes.TrimSpace(ssh.MarshalAuthorizedKey(r.Key.PublicKey())))
}

func (r Remote) checkHostKey(_ string, _ net.Addr, key ssh.PublicKey) error {
	switch seen := ssh.FingerprintSHA256(key); r.HostKey {
	case seen:
		return nil
	case "":
		return fault.New(fault.Denied, "%s has the %s host key %s, which nobody has vouched for", r.URL.Host, key.Type(), seen).
			Hint("compare it with what the host publishes, then repeat the command with --host-key %s", seen)
	default:
		return fault.New(fault.Denied, "%s has the %s host key %s, not the one that was given", r.URL.Host, key.Type(), seen).
			Hint("if the host publishes that one, give it with --host-key; if not, someone may stand in between")
	}
}

func (c *overSSH) advertisement() io.Reader { return c.out }

func (c *overSSH) ask(_ context.Context, request io.Reader) (io.Reader, error) {
	if _, err := io.Copy(c.in, request); err != nil {
		return nil, err
	}
	return c.out, c.in.Close()
}
