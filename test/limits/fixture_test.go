// Package limits goes past the limits on what a client sends, and tries to starve the forge's other users.
package limits

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestMain(m *testing.M) { proof.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// team is a forge with the repository demo, in which a noisy agent and a quiet one may write.
type team struct {
	*rig.Forge
	noisy, quiet *rig.Actor
	trunk        string
	bearer       string // the noisy one's header
}

func gather(f *rig.Forge, files rig.Files) team {
	m := team{Forge: f, noisy: f.Admin.Agent("noisy"), quiet: f.Admin.Agent("quiet")}
	m.trunk = f.Seed("demo", files, m.noisy, m.quiet).Git("rev-parse", "HEAD").OK()
	m.bearer = bearer(m.noisy)
	return m
}

var readme = rig.Files{"README.md": "A demo.\n"}

func bearer(a *rig.Actor) string {
	return "Authorization: Bearer " + rig.JSON[api.NewToken](a, "token", "create", "test").Token
}

// othersAreServed has the quiet agent clone, push and call.
func (m team) othersAreServed() {
	c := m.quiet.Clone("demo")
	c.Commit("Work", rig.Files{"quiet": c.Dir})
	c.Git("push", "--force", "origin", "HEAD:quiet").OK()
	m.quiet.Run("place", "show", "demo", "quiet").OK()
}

// endless gives its start, and then one piece over and over.
type endless struct {
	start, piece string
	given        atomic.Int64
}

func (e *endless) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		if e.start == "" {
			e.start = strings.Repeat(e.piece, 1+len(p)/len(e.piece))
		}
		copied := copy(p[n:], e.start)
		n, e.start = n+copied, e.start[copied:]
	}
	e.given.Add(int64(n))
	return n, nil
}

// open starts a request on a connection of its own, and leaves the rest to the test.
func (m team) open(t *testing.T, request string, headers ...string) net.Conn {
	conn := must(net.Dial("tcp", m.HTTP))
	t.Cleanup(func() { conn.Close() })
	_ = conn.(*net.TCPConn).SetWriteBuffer(64 << 10) // or the kernel's buffers could count as what the forge has taken
	fmt.Fprintf(conn, "%s HTTP/1.1\r\n%s\r\n", request, strings.Join(append(headers, "Host: "+m.HTTP), "\r\n"))
	return conn
}

// post sends a body until it ends, or the forge hangs up.
func (m team) post(t *testing.T, path string, body io.Reader, headers ...string) net.Conn {
	conn := m.open(t, "POST "+path, append(headers, "Transfer-Encoding: chunked\r\nAccept: application/json, text/event-stream")...)
	go func() {
		chunks := httputil.NewChunkedWriter(conn)
		fmt.Fprint(conn, "\r\n")
		if _, err := io.Copy(chunks, body); err == nil {
			chunks.Close()
			fmt.Fprint(conn, "\r\n")
		}
	}()
	return conn
}

// get returns once the answer's headers have come.
func (m team) get(t *testing.T, path string, headers ...string) *http.Response {
	conn := m.open(t, "GET "+path, headers...)
	fmt.Fprint(conn, "\r\n")
	return must(http.ReadResponse(bufio.NewReader(conn), nil))
}

// answer is the status and the body, or why there are none.
func answer(conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(body)
}

// stalled gives its content, and then nothing until the test ends.
func stalled(t *testing.T, content string) io.Reader {
	rest, end := io.Pipe()
	t.Cleanup(func() { end.Close() })
	return io.MultiReader(strings.NewReader(content), rest)
}

func (m team) connect(t *testing.T, a *rig.Actor) *ssh.Client {
	client := must(ssh.Dial("tcp", m.SSH, &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(a.Signer)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}))
	t.Cleanup(func() { client.Close() })
	return client
}

// begin starts a command and sends it some input, which never ends. It reads none of the output.
func begin(t *testing.T, client *ssh.Client, command, input string, protocol ...string) (session *ssh.Session, stderr io.Reader) {
	session = must(client.NewSession())
	in, _, stderr := must(session.StdinPipe()), must(session.StdoutPipe()), must(session.StderrPipe())
	if err := errors.Join(session.Setenv("GIT_PROTOCOL", strings.Join(protocol, ":")), session.Start(command)); err != nil {
		t.Fatal(err)
	}
	must(io.WriteString(in, input))
	return session, stderr
}

func (m team) awaitActive(t *testing.T, op string, calls int) {
	t.Helper()
	line, admin := fmt.Sprintf("bailey_calls_active{op=%q} %d\n", op, calls), bearer(m.Admin)
	rig.Eventually(t, line, func() bool {
		metrics := m.get(t, "/metrics", admin, "Connection: close")
		defer metrics.Body.Close()
		return strings.Contains(string(must(io.ReadAll(metrics.Body))), line)
	})
}
