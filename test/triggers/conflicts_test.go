package triggers

import (
	"fmt"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// The trunk goes on moving while the forge looks for conflicts, which breaks the look off.
func TestEachConflictIsToldOnceWhileTheTrunkMoves(t *testing.T) {
	t.Parallel()
	const count = 12
	f := rig.Start(t)
	work := f.Seed("demo", rig.Files{"greeting": "hello\n"})
	push := []string{"push", "origin"}
	for n := range count {
		name := fmt.Sprint("place-", n)
		push = append(push, fmt.Sprint(work.Commit("Greet", rig.Files{"greeting": name}), ":refs/heads/", name))
		work.Git("reset", "--hard", "HEAD^").OK()
	}
	work.Git(push...).OK()
	moves, told := 0, []api.Event{}
	rig.Eventually(t, "each Place has its event", func() bool {
		moves++
		work.Commit("Greet", rig.Files{"greeting": fmt.Sprint(moves)})
		work.Git("push", "origin", "HEAD:main").OK()
		told = rig.JSON[[]api.Event](f.Admin, "events", "demo", "--kind", "place-conflicted")
		return len(told) >= count
	})
	named := map[string]bool{}
	for _, e := range told {
		named[e.Place] = true
	}
	if len(told) != count || len(named) != count {
		t.Errorf("%d events name %d Places", len(told), len(named))
	}
}
