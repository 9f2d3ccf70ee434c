// Package federation runs real forges that share a repository.
package federation

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// site is a forge, and what its peers call it.
type site struct {
	*rig.Forge
	name string
	t    *testing.T
}

func start(t *testing.T, name string) site {
	t.Helper()
	return site{rig.Start(t), name, t}
}

// pair is a home with the repository demo, and a forge that follows it as a writer.
func pair(t *testing.T, files rig.Files) (home, follower site, atHome *rig.Clone) {
	t.Helper()
	home, follower = start(t, "a"), start(t, "b")
	atHome = home.Seed("demo", files)
	follower.follow(home, "writer")
	return home, follower, atHome
}

var readme = rig.Files{"README.md": "A demo.\n"}

func (s site) must(words ...string) string {
	s.t.Helper()
	return s.Admin.Run(words...).OK()
}

func (s site) key() string { return s.must("forge", "key") }

func (s site) follow(home site, role string) {
	s.t.Helper()
	home.Introduce(s.name, s.Forge)
	s.Introduce(home.name, home.Forge)
	home.must("repo", "share", "demo", s.name, role)
	s.must("repo", "follow", home.name, "demo")
}

func (s site) sync() string {
	s.t.Helper()
	return s.must("repo", "sync", "demo")
}

func (s site) repo() api.RepoDetail { return rig.JSON[api.RepoDetail](s.Admin, "repo", "show", "demo") }

func (s site) place(name string) api.PlaceDetail {
	s.t.Helper()
	return rig.JSON[api.PlaceDetail](s.Admin, "place", "show", "demo", name)
}

func (s site) comments(place string) (said []string) {
	s.t.Helper()
	for _, c := range s.place(place).Comments {
		said = append(said, c.Author+": "+c.Text)
	}
	return said
}

// writer adds agent-1, which may write, and returns its clone.
func (s site) writer() *rig.Clone {
	s.t.Helper()
	agent := s.Admin.Agent("agent-1")
	s.must("repo", "grant", "demo", agent.Name, "writer")
	return agent.Clone("demo")
}

// verify checks a fresh clone with git, and then with `bailey verify` and the given keys.
func (s site) verify(keys ...string) rig.Result {
	s.t.Helper()
	c := s.Admin.Clone("demo", "--mirror")
	c.Git("fetch", "origin", "+refs/bailey/*:refs/bailey/*").OK()
	c.Git("fsck", "--strict").OK()
	args := []string{"verify", "."}
	for _, key := range keys {
		file := filepath.Join("keys", string(rune('a'+len(args))))
		c.Write(rig.Files{file: key})
		args = append(args, "--forge-key", file)
	}
	return rig.Run(s.t, s.Admin.Command(c.Dir, rig.Binary(s.t), args...))
}

// browse signs the admin in, and returns a reader of pages, which must exist.
func (s site) browse() func(path string) string {
	client := &http.Client{Jar: check(cookiejar.New(nil))}
	read := func(path string) string {
		s.t.Helper()
		response, err := client.Get("http://" + s.HTTP + path)
		if err != nil {
			s.t.Fatal(err)
		}
		defer response.Body.Close()
		equal(s.t, "the status of "+path+" on "+s.name, response.StatusCode, http.StatusOK)
		return string(check(io.ReadAll(response.Body)))
	}
	check(client.PostForm("http://"+s.HTTP+"/login/"+filepath.Base(s.must("login")), nil)).Body.Close() //nolint:bodyclose // it is closed, which the linter cannot see through a generic function
	return read
}

func equal[T comparable](t *testing.T, what string, got T, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func same(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

// relay carries a follower's connections to its home, until it is cut.
type relay struct {
	address string

	mu     sync.Mutex
	budget int // of bytes that may still pass; negative for no end
	conns  []net.Conn
}

// throughRelay puts a relay between a follower and its home.
func (s site) throughRelay(home site) *relay {
	s.t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.t.Fatal(err)
	}
	c, target := &relay{address: l.Addr().String(), budget: -1}, home.SSH
	s.t.Cleanup(func() {
		l.Close()
		c.cutAfter(0)
	})
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			c.mu.Lock()
			c.conns = append(c.conns, near, far)
			c.mu.Unlock()
			go c.carry(near, far)
			go c.carry(far, near)
		}
	}()
	s.must("peer", "add", home.name, "ssh://"+c.address, "--key", home.key(), "--replace")
	return c
}

func (c *relay) carry(from, to net.Conn) {
	defer from.Close()
	defer to.Close()
	for buffer := make([]byte, 4096); ; {
		n, err := from.Read(buffer)
		c.mu.Lock()
		if c.budget >= 0 {
			if n >= c.budget {
				n, err = c.budget, io.EOF
			}
			c.budget -= n
		}
		c.mu.Unlock()
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}

func (c *relay) cutAfter(bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.budget = bytes; bytes == 0 {
		for _, conn := range c.conns {
			conn.Close()
		}
	}
}

func (c *relay) mend() { c.cutAfter(-1) }
