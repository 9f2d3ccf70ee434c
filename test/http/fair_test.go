package http

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func hold(t *testing.T, address, sent string) {
	conn := must(net.Dial("tcp", address))
	t.Cleanup(func() { conn.Close() })
	fmt.Fprint(conn, sent)
}

func dial(f *rig.Forge, a *rig.Actor) (*ssh.Client, error) {
	return ssh.Dial("tcp", f.SSH, &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(a.Signer)},
		HostKeyCallback: ssh.InsecureIgnoreHostKey(), Config: ssh.Config{KeyExchanges: []string{ssh.KeyExchangeCurve25519}}})
}

func TestIdleClientsKeepNobodyOut(t *testing.T) {
	t.Parallel()
	const files = 200
	f := rig.New(t, t.TempDir())
	f.Prepare = func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" "$@"`, files)}, cmd.Args...)
	}
	f.Start()
	token := newToken(f.Admin).Token
	for range files {
		hold(t, f.SSH, "SSH-2.0-slow")
		hold(t, f.HTTP, "GET / HTTP/1.1\r\nHost: slow")
		hold(t, f.HTTP, "POST /api/v1/whoami HTTP/1.1\r\nHost: slow\r\nContent-Length: 9\r\n\r\n{")
	}
	f.Admin.Run("whoami").OK()
	post(t, f, token, "/api/v1/whoami", "").expect(http.StatusOK)
}

func TestANoisyAgentDelaysOnlyItself(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	noisy := f.Admin.Agent("noisy")
	token, admin := newToken(noisy).Token, newToken(f.Admin).Token
	client := must(dial(f, noisy))
	defer client.Close()
	for range 2048 + 1 {
		session := must(client.NewSession())
		must(session.StdinPipe()) // which never ends
		if err := session.Start("token create -"); err != nil {
			t.Fatal(err)
		}
	}
	// The metric counts a call before its queue does, so only a refusal shows that the queue is full.
	rig.Eventually(t, "one is refused", func() bool { return strings.Contains(f.Log(), "too many calls") })
	awaitMetric(t, f, admin, `bailey_calls_active{op="token create"} 2048`)
	if refused := post(t, f, token, "/api/v1/whoami", "").expect(http.StatusTooManyRequests, "too many calls"); refused.Header.Get("Retry-After") == "" {
		t.Error("the refusal does not say when to try again")
	}
	noisy.Run("whoami").Refused("too many calls")
	post(t, f, admin, "/api/v1/whoami", "").expect(http.StatusOK)
}

func TestAThousandConnectionsFromOneAddress(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	clients := make([]*ssh.Client, 1000)
	var group errgroup.Group
	for i := range clients {
		group.Go(func() (err error) {
			clients[i], err = dial(f, f.Admin)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, client := range clients {
		group.Go(func() error {
			defer client.Close()
			session, err := client.NewSession()
			if err != nil {
				return err
			}
			return session.Run("whoami")
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}
