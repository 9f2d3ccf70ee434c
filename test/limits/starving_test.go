package limits

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/test/internal/rawgit"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// halfAPush stops inside its pack, when git is already at work.
var halfAPush = string(rawgit.Push(rawgit.Branch, object.EmptyTree, []byte("PACK\x00\x00\x00\x02\x00\x00\x00\x01")))

// first waits until one of many things has happened.
func first(outcomes ...func() string) string {
	ended := make(chan string, len(outcomes))
	for _, outcome := range outcomes {
		go func() { ended <- outcome() }()
	}
	return <-ended
}

func TestANoisyAgentHoldsLittle(t *testing.T) {
	t.Parallel()
	m := gather(rig.Start(t, "--max-active-calls", "1"), readme)

	t.Run("stalled pushes have few gits", func(t *testing.T) {
		client := m.connect(t, m.noisy)
		for range 50 {
			begin(t, client, "git-receive-pack demo", halfAPush)
		}
		m.awaitActive(t, "git-receive-pack", 50)
		rig.Eventually(t, "each gives its turn to the next", func() bool { return len(m.Children()) >= 8 })
		m.othersAreServed()
		m.noisy.Run("whoami").OK()
		rig.Eventually(t, "only their gits are left", func() bool { return len(m.Children()) == 8 })
		client.Close()
		m.awaitActive(t, "git-receive-pack", 0)
	})

	t.Run("calls that wait hold no turn", func(t *testing.T) {
		client := m.connect(t, m.noisy)
		for _, command := range []string{"events demo --follow", "memory add demo -", "git-upload-pack demo", "mcp"} {
			begin(t, client, command, "")
		}
		m.awaitActive(t, "memory add", 1)
		m.noisy.Run("whoami").OK()
	})
}

func TestFloodsMeetTheirLimits(t *testing.T) {
	t.Parallel()
	m := gather(rig.Start(t, "--max-calls", "100"), readme)

	t.Run("channels, on all of a key's connections", func(t *testing.T) {
		hoarder := m.Admin.Agent("hoarder")
		client := m.connect(t, hoarder)
		for range 100 + 64 {
			must(client.NewSession())
		}
		if _, err := m.connect(t, hoarder).NewSession(); err == nil || !strings.Contains(err.Error(), "too many calls") {
			t.Errorf("a channel too many: %v", err)
		}
		m.othersAreServed()
	})

	t.Run("large inputs", func(t *testing.T) {
		var answers []func() string
		for range 64 + 1 {
			conn := m.post(t, "/api/v1/memory/import", stalled(t, strings.Repeat(" ", mib+mib/16)), m.bearer)
			answers = append(answers, func() string { return answer(conn) })
		}
		if said := first(answers...); !strings.HasPrefix(said, "429") || !strings.Contains(said, "their kind is 64") {
			t.Errorf("a large input too many: %s", said)
		}
		m.noisy.Run("whoami").OK()
	})

	t.Run("large forms from nobody known", func(t *testing.T) {
		var answers []func() string
		for range 64 + 1 {
			conn := m.post(t, "/-/repos", stalled(t, strings.Repeat("a", 300<<10)), "Content-Type: application/x-www-form-urlencoded")
			answers = append(answers, func() string { return answer(conn) })
		}
		if said := first(answers...); !strings.Contains(said, "EOF") && !strings.Contains(said, "reset") {
			t.Errorf("none was hung up on: %s", said)
		}
	})

	t.Run("streams of changes", func(t *testing.T) {
		viewer := m.Human("viewer")
		_, code, _ := strings.Cut(viewer.Run("login").OK(), "/login/")
		conn := m.open(t, "POST /login/"+code)
		fmt.Fprint(conn, "\r\n")
		signedIn := must(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // it is closed, which the linter cannot see through a generic function
		defer signedIn.Body.Close()
		cookie, _, _ := strings.Cut(signedIn.Header.Get("Set-Cookie"), ";")
		var last *http.Response
		for open := range 64 + 1 {
			stream, want := m.get(t, "/-/changes", "Cookie: "+cookie), http.StatusTooManyRequests //nolint:bodyclose // its connection is closed
			if open < 64 {
				last, want = stream, http.StatusOK
			}
			if stream.StatusCode != want {
				t.Fatalf("beside %d streams: %s", open, stream.Status)
			}
		}
		m.Admin.Run("user", "disable", "viewer").OK()
		must(io.ReadAll(last.Body))
	})
}

func TestHeldPushesAreKeptAsLongAsTheFlagSays(t *testing.T) {
	t.Parallel()
	m := gather(rig.Start(t, "--keep-held-pushes", "1ms"), readme)
	c := m.noisy.Clone("demo")
	c.Commit("Set up", rig.Files{".agents/setup": "#!/bin/sh\n"})
	c.Git("push", "origin", "HEAD:work").Refused("held")
	rig.Eventually(t, "it has expired", func() bool { return strings.Contains(m.Admin.Run("push", "list", "demo", "--json").OK(), "(expired)") })
}

func TestStalledClientsAreDisconnected(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 3*mib) // more than SSH's window
	must(rand.Read(noise))
	m := gather(rig.Start(t), rig.Files{"noise": string(noise)})
	m.Stop()
	m.Flags = []string{"--client-timeout", "1s"}
	m.Start()

	client := m.connect(t, m.noisy)
	thinking, _ := begin(t, client, "git-receive-pack demo", "") // as during a pre-push hook
	indexing, _ := begin(t, client, "git-upload-pack demo", rawgit.Packet("command=ls-refs\n")+"0000", "version=2")
	_, said := begin(t, client, "git-receive-pack demo", halfAPush)
	clone, _ := begin(t, client, "git-upload-pack demo", rawgit.Packet("want "+m.trunk+"\n")+"0000"+rawgit.Packet("done\n"))
	unread, _ := begin(t, client, "code raw demo noise", "")
	body := m.post(t, "/demo.git/git-receive-pack", stalled(t, halfAPush), m.bearer, "Content-Type: application/x-git-receive-pack-request")

	if told := string(must(io.ReadAll(said))); !strings.Contains(told, "stood still for the limit of 1s") {
		t.Errorf("the stalled push was told %q", told)
	}
	if clone.Wait() == nil {
		t.Error("the clone that nobody read has succeeded")
	}
	if unread.Wait() == nil {
		t.Error("the command that nobody read has succeeded")
	}
	if told := answer(body); !strings.Contains(told, "stood still") {
		t.Errorf("the stalled body was told %q", told)
	}
	rig.Eventually(t, "no git is left", func() bool { return len(m.Children()) == 0 })
	for name, patient := range map[string]*ssh.Session{"a push that had not begun": thinking, "a fetch between its requests": indexing} {
		if _, err := patient.SendRequest("still-open", true, nil); err != nil {
			t.Errorf("%s was ended: %v", name, err)
		}
	}
}
