package federation

import (
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// BAILEY_FEDERATION_ROUNDS makes this longer, and is also its seed.
func TestBothSidesConvergeWhateverIsCutOrKilled(t *testing.T) {
	t.Parallel()
	rounds, _ := strconv.Atoi(os.Getenv("BAILEY_FEDERATION_ROUNDS"))
	rounds = max(rounds, 8)
	random := mathrand.New(mathrand.NewPCG(uint64(rounds), 7))
	a, b, atHome := pair(t, readme)
	link, work := b.throughRelay(a), b.writer()
	heads := []string{work.Commit("Start", nil)}
	work.Git("push", "origin", "HEAD:work").OK()
	task := rig.JSON[api.Task](b.Admin, "task", "open", "demo", "Talk").ID
	b.sync()

	var atB, atA []string
	for round := range rounds {
		link.cutAfter(0)
		heads = append(heads, work.Commit("Work", rig.Files{"work": rand.Text()}))
		work.Git("push", "origin", "HEAD:work").OK()
		work.Actor.Run("task", "comment", "demo", task, "Once only.").OK()
		for _, side := range random.Perm(2) {
			said := fmt.Sprint("round ", round)
			[]site{a, b}[side].must("place", "comment", "demo", "b/work", said)
			atA = append(atA, []string{"admin: ", "admin@b: "}[side]+said)
			atB = append(atB, []string{"admin@a: ", "admin: "}[side]+said)
		}
		atHome.Commit("Move on", rig.Files{"trunk": rand.Text()})
		atHome.Git("push", "origin", "HEAD:main").OK()

		link.cutAfter(4000 + random.IntN(30_000))
		syncing := b.Admin.SSH("repo", "sync", "demo")
		if err := syncing.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond) // any moment will do
		victim := []site{a, b}[random.IntN(2)]
		victim.Kill()
		_ = syncing.Wait() // it may or may not have got through
		victim.Start()
	}
	link.mend()
	b.sync()

	same(t, "comments at home", a.comments("b/work"), atA...)
	same(t, "comments on the follower", b.comments("work"), atB...)
	for _, s := range []site{a, b} {
		var revisions []string
		for _, r := range s.place("b/work").Revisions {
			revisions = append(revisions, r.Head)
		}
		slices.Reverse(revisions)
		same(t, "revisions", revisions, heads...)
		equal(t, "comments on the task", strings.Count(s.must("task", "show", "demo", task), "Once only."), rounds)
		equal(t, "the trunk", s.repo().Head, atHome.Git("rev-parse", "HEAD").OK())
		if said := s.verify(a.key()).OK(); strings.Contains(said, "pending") {
			t.Fatal(said)
		}
	}
}

func TestAFirstFollowThatIsCutLeavesNothing(t *testing.T) {
	t.Parallel()
	a, b := start(t, "a"), start(t, "b")
	var noise strings.Builder
	for range 20_000 {
		noise.WriteString(rand.Text())
	}
	a.Seed("demo", rig.Files{"noise": noise.String()})
	a.Introduce("b", b.Forge)
	b.Introduce("a", a.Forge)
	a.must("repo", "share", "demo", "b", "reader")
	link := b.throughRelay(a)
	link.cutAfter(100_000)
	b.Admin.Run("repo", "follow", "a", "demo").Refused("cut midway")
	left, _ := filepath.Glob(b.Data + "/repos/*")
	same(t, "folders", left)
	link.mend()
	b.must("repo", "follow", "a", "demo", "--public")

	link.cutAfter(0)
	b.Admin.Run("repo", "sync", "demo").Refused()
	response, err := http.DefaultClient.Do(check(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+b.HTTP+"/demo", nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page := string(check(io.ReadAll(response.Body)))
	for _, want := range []string{"home: a", "last sync", "the peer a"} {
		if !strings.Contains(page, want) {
			t.Fatalf("the page does not say %q:\n%s", want, page)
		}
	}
}
