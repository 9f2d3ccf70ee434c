package race

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestTheServerIsLinearizable(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	checkLinearizable(t, s, proof.Pick(12, 250))
	if s.Check("demo"); strings.Contains(s.Log(), "level=ERROR") {
		t.Error("the forge has logged an error")
	}
}

// server is a repository as real git and OpenSSH see it.
type server struct {
	*rig.Forge
	t       *testing.T
	clone   *rig.Clone
	writers map[string]*rig.Actor
	task    string
	commits atomic.Int64
}

func newServer(t *testing.T) *server {
	s := &server{Forge: rig.Start(t), t: t, writers: map[string]*rig.Actor{}}
	s.clone = s.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	for client := range clients {
		name := clientName(client)
		s.writers[name] = s.Human(name)
		s.Admin.Run("repo", "grant", "demo", name, "maintainer").OK() // who may revise the Place of another
	}
	s.task = rig.JSON[struct{ ID string }](s.Admin, "task", "open", "demo", "Work").ID
	return s
}

func refusalOf(result rig.Result) error {
	if result.Status == 0 {
		return nil
	} else if strings.Contains(result.Stderr, "the repository changed meanwhile") {
		return refs.ErrStale
	}
	return errors.New(result.Stderr)
}

type answer struct{ Head, State, Assignee, Commit string }

func ask(who *rig.Actor, words ...string) (a answer, err error) {
	result := who.Run(append(words, "--json")...)
	if err := refusalOf(result); err != nil {
		return a, err
	}
	return a, json.Unmarshal([]byte(result.Stdout), &a)
}

func (s *server) branches() branches {
	at := map[string]string{}
	for line := range strings.Lines(s.clone.Git("ls-remote", "origin").OK()) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t"+refs.Heads)
		at[name] = id
	}
	return branches{at["main"], [...]string{at[placeNames[0]], at[placeNames[1]]}}
}

func (s *server) head(place string) string {
	if p, err := ask(s.Admin, "place", "show", "demo", place); err == nil && p.State == "open" {
		return p.Head
	}
	return ""
}

func (s *server) holder() string {
	return rig.JSON[answer](s.Admin, "task", "show", "demo", s.task).Assignee
}

func (s *server) claim(who string) error {
	return refusalOf(s.writers[who].Run("task", "claim", "demo", s.task))
}

func (s *server) free() error { return refusalOf(s.Admin.Run("task", "assign", "demo", s.task)) }

func (s *server) push(who, place, old string) (string, error) {
	c, n := &rig.Clone{Dir: s.clone.Dir, Actor: s.writers[who]}, s.commits.Add(1)
	commit := c.Actor.Command(c.Dir, "git", "fast-import", "--quiet")
	commit.Stdin = strings.NewReader(fmt.Sprintf("commit refs/heads/work-%d\nmark :1\ncommitter Test <test@example.com> 1 +0000\ndata 0\n"+
		"from refs/heads/main\nM 100644 inline file-%[1]d\ndata 0\n\nget-mark :1\n", n))
	head := rig.Run(s.t, commit).OK()
	return head, refusalOf(c.Git("push", "--force-with-lease="+place+":"+old, s.URL("demo"), head+":"+refs.Heads+place))
}

func (s *server) promote(place, head string) (string, error) {
	landed, err := ask(s.Admin, "place", "promote", "demo", place, "--head", head)
	return landed.Commit, err
}
