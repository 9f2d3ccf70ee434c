package race

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// TestWorkLeavesNothingInTheServer fails if goroutines or descriptors grow by one a round, or a child stays.
func TestWorkLeavesNothingInTheServer(t *testing.T) {
	t.Parallel()
	f := rig.New(t, t.TempDir())
	// A collection closes forgotten files, and so hides them.
	f.Prepare = func(server *exec.Cmd) { server.Env = append(server.Env, "GOGC=off", "GOMEMLIMIT=1GiB") }
	f.Start()
	s := &workload{Forge: f, t: t, agent: f.Admin.Agent("agent-1"), token: rig.JSON[struct{ Token string }](f.Admin, "token", "create", "test").Token}
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, s.agent)
	s.work(0) // which starts all that is made on first use
	rig.Eventually(t, "the server has no child", func() bool { return len(f.Children()) == 0 })
	before, rounds := s.resources(), proof.Pick(2, 40)
	for range 20 { // connections that are closing would hide a leak
		before.goroutines = min(before.goroutines, s.resources().goroutines)
	}
	for round := range rounds {
		s.work(1 + round)
	}
	var now resources
	defer func() { t.Logf("before: %+v\nafter: %+v", before, now) }()
	rig.Eventually(t, "the server holds no more than before", func() bool {
		now = s.resources()
		return len(now.children) == 0 && now.goroutines < before.goroutines+rounds && len(now.files) < len(before.files)+rounds
	})
}

type workload struct {
	*rig.Forge
	t     *testing.T
	agent *rig.Actor
	token string
}

// work does each kind of thing once, also those that fail.
func (s *workload) work(round int) {
	place, c := fmt.Sprint("work-", round), s.agent.Clone("demo")
	c.Commit("Work", rig.Files{place: "work\n"})
	c.Git("push", "origin", "HEAD:"+place).OK()
	s.agent.Run("run", "start", "demo", place, "--wait", "--", "bailey", "step", "make", "--", "touch", place+".made").OK()
	s.agent.Run("memory", "add", "demo", "The demo needs no setup").OK()
	s.agent.Run("memory", "recall", "demo", "setup").OK()
	s.Admin.Run("place", "promote", "demo", place).OK()
	c.Git("fetch", "http://git:"+s.token+"@"+s.HTTP+"/demo").OK()

	c.Commit("Add a hook", rig.Files{".agents/setup": place})
	c.Git("push", "origin", "HEAD:held").Refused("held")
	s.Admin.Run("push", "discard", "demo", rig.JSON[[]struct{ ID string }](s.Admin, "push", "list", "demo", "--verdict", "held")[0].ID).OK()
	c.Commit("Leak", rig.Files{"token": rig.Secret()})
	c.Git("push", "origin", "HEAD:leak").Refused("secret")
	broken := s.agent.SSH("git-receive-pack", "demo")
	command := strings.Repeat("0", 40) + " " + strings.Repeat("1", 40) + " refs/heads/broken\x00report-status"
	broken.Stdin = strings.NewReader(fmt.Sprintf("%04x%s0000PACK\x00\x00\x00\x02\x00\x00\x00\x01", 4+len(command), command))
	rig.Run(s.t, broken)

	s.Seed("brief", rig.Files{"README.md": "Soon gone.\n"})
	s.Admin.Run("repo", "delete", "brief", "--yes").OK()
	s.Indexed("demo")
}

func (s *workload) get(path string) string {
	request := must(http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://"+s.HTTP+path, nil))
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

type resources struct {
	goroutines int
	files      []string
	children   []string
}

var (
	goroutineCount = regexp.MustCompile(`(?m)^go_goroutines (\d+)$`)
	// SQLite has a pool of connections, and Bleve merges its files when it likes.
	pooled = regexp.MustCompile(`/accounts\.db|/demo\.[^/]*/bailey/index/`)
)

func (s *workload) resources() resources {
	h := resources{children: s.Children()}
	descriptors, _ := filepath.Glob(fmt.Sprint("/proc/", s.Pid(), "/fd/*"))
	for _, descriptor := range descriptors {
		if file, err := os.Readlink(descriptor); err == nil && !pooled.MatchString(file) {
			h.files = append(h.files, file)
		}
	}
	h.goroutines = must(strconv.Atoi(goroutineCount.FindStringSubmatch(s.get("/metrics"))[1]))
	return h
}
