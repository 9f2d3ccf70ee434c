// Package roles proves who may call each operation of the command table.
package roles

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
	"golang.org/x/crypto/ssh"
)

// The callers. The agent is a writer that the writer owns, and the stranger is a user with no role on demo.
const (
	admin      = "admin"
	maintainer = "maintainer"
	writer     = "writer"
	reader     = "reader"
	agent      = "agent"
	stranger   = "stranger"
)

var (
	admins      = []string{admin}
	maintainers = []string{admin, maintainer}
	writers     = []string{admin, maintainer, writer, agent}
	readers     = []string{admin, maintainer, writer, agent, reader}
	humans      = []string{admin, maintainer, writer, reader, stranger}
	everyone    = []string{admin, maintainer, writer, agent, reader, stranger}
)

// row says who may call an operation. For them it must succeed; everyone else must be refused.
type row struct {
	allowed []string
	// args sets up whatever the call needs, anew for each allowed caller, and returns the words after its name.
	args  func(w *world, caller string) []string
	stdin string
	// orSays is an error that also shows a caller to be allowed, where no test can make the call succeed.
	orSays string
}

// rows is filled by the files beside this one.
var rows = map[string]row{}

func fixed(words ...string) func(*world, string) []string {
	return func(*world, string) []string { return words }
}

// world is a forge with the repository demo, whose trunk has README.md.
type world struct {
	*rig.Forge
	t       *testing.T
	clients map[string]*ssh.Client
	clone   *rig.Clone // the agent's
	serial  int
}

func TestEachOperationAdmitsOnlyItsRoles(t *testing.T) {
	w := newWorld(t)
	operations := w.Operations()
	if listed := slices.Sorted(maps.Keys(rows)); !slices.Equal(listed, operations) {
		t.Fatalf("the table has the operations\n%q\nand the rows are for\n%q", operations, listed)
	}
	for _, name := range operations {
		row := rows[name]
		var args []string
		// The refused go first and share their arguments, which an allowed caller then shows to be good.
		for _, caller := range everyone {
			if slices.Contains(row.allowed, caller) {
				continue
			}
			if args == nil {
				args = row.args(w, row.allowed[0])
			}
			w.expectRefusal(caller, append(strings.Fields(name), args...), row.stdin)
		}
		for _, caller := range row.allowed {
			if args == nil {
				args = row.args(w, caller)
			}
			if _, said, status := w.try(caller, row.stdin, append(strings.Fields(name), args...)...); status != 0 && (row.orSays == "" || !strings.Contains(said, row.orSays)) {
				t.Errorf("%s may call %s, but got status %d: %s", caller, name, status, said)
			}
			args = nil
		}
	}
}

func TestAnUnknownKeyCannotConnect(t *testing.T) {
	rig.Start(t).Stranger("unknown").Run("whoami").Refused("Permission denied")
}

func (w *world) expectRefusal(caller string, words []string, stdin string) {
	out, said, status := w.try(caller, stdin, words...)
	want := "bailey: permission denied"
	if at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "demo") }); at >= 0 && caller == stranger {
		missing := slices.Replace(slices.Clone(words), at, at+1, "nowhere")
		_, want, _ = w.try(caller, stdin, missing...)
		want = strings.ReplaceAll(want, "nowhere", words[at])
	}
	if status != 1 || out != "" || !strings.HasPrefix(said, want) {
		w.t.Errorf("%s must be refused %q with %q, but got status %d: %s%s", caller, words, want, status, out, said)
	}
}

func newWorld(t *testing.T) *world {
	w := &world{Forge: rig.Start(t, "--oidc-issuer=https://id.invalid", "--oidc-client-id=forge"), t: t, clients: map[string]*ssh.Client{}}
	actors := map[string]*rig.Actor{admin: w.Admin}
	for _, name := range humans[1:] {
		actors[name] = w.Human(name)
	}
	actors[agent] = actors[writer].Agent(agent)
	for name, actor := range actors {
		client, err := ssh.Dial("tcp", w.SSH, &ssh.ClientConfig{
			User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(actor.Signer)}, HostKeyCallback: ssh.InsecureIgnoreHostKey(),
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { client.Close() })
		w.clients[name] = client
	}
	w.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	w.grantRoles("demo")
	w.clone = actors[agent].Clone("demo")
	return w
}

func (w *world) grantRoles(repo string) {
	for name, role := range map[string]string{maintainer: maintainer, writer: writer, agent: writer, reader: reader} {
		w.must(admin, "repo", "grant", repo, name, role)
	}
}

func (w *world) try(caller, stdin string, words ...string) (stdout, stderr string, status int) {
	session, err := w.clients[caller].NewSession()
	if err != nil {
		w.t.Fatal(err)
	}
	defer session.Close()
	var out, said bytes.Buffer
	session.Stdin, session.Stdout, session.Stderr = strings.NewReader(stdin), &out, &said
	err = session.Run("'" + strings.Join(words, "' '") + "'")
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		status = exit.ExitStatus()
	} else if err != nil {
		w.t.Fatal(err)
	}
	return out.String(), said.String(), status
}

func (w *world) must(caller string, words ...string) string {
	out, said, status := w.try(caller, "", words...)
	if status != 0 {
		w.t.Fatalf("%s %q: %s", caller, words, said)
	}
	return out
}

// id runs a command and returns the first ID in its JSON.
func (w *world) id(caller string, words ...string) string {
	_, rest, _ := strings.Cut(w.must(caller, append([]string{"--json"}, words...)...), `"id":"`)
	id, _, _ := strings.Cut(rest, `"`)
	return id
}

func (w *world) fresh(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

// push has the agent push a new branch that adds a file in dir.
func (w *world) push(dir string) (branch string, result rig.Result) {
	branch = w.fresh("work")
	w.clone.Git("reset", "--hard", "origin/main").OK()
	w.clone.Commit("Add "+branch, rig.Files{dir + "/" + branch: branch + "\n"})
	return branch, w.clone.Git("push", "origin", "HEAD:"+branch)
}

// place is an open Place of the agent's.
func (w *world) place() string {
	branch, result := w.push("src")
	result.OK()
	return branch
}
