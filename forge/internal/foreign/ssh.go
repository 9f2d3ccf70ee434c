package foreign

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"golang.org/x/crypto/ssh"
)

const maxComplaint = 1 << 10

type overSSH struct {
	net.Conn
	in  io.WriteCloser
	out *bufio.Reader
}

func (r Remote) openSSH(ctx context.Context, service string) (conversation, error) {
	conn, err := r.dial(ctx, "tcp", net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "22")))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	c, err := r.startService(conn, service)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (r Remote) startService(conn net.Conn, service string) (*overSSH, error) {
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
	if err := session.Start(service + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'"); err != nil {
		return nil, err
	}
	c := &overSSH{conn, in, bufio.NewReader(out)}
	if _, err := c.out.Peek(1); err != nil {
		said, _ := io.ReadAll(io.LimitReader(stderr, maxComplaint))
		return nil, r.keyRefused("said: " + r.quote(string(said)))
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }() // unread, it would use up the channel's window
	return c, nil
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
