package jailer

import (
	"errors"
	"testing"

	"github.com/bailey-forge/bailey/refs"
)

func TestABranchAndATagJudgedTogetherDoNotBothTakeAName(t *testing.T) {
	c := newFixture(t, "")
	branch := c.expect(c.judge(agent, "v1.0", c.after(c.trunk, files{"a.txt": "a\n"})))
	tag := Update{Update: refs.Update{Ref: refs.Tags + "v1.0", New: c.trunk}}
	c.admit(c.expect(must(c.Judge(t.Context(), Push{At: c.repo.Snapshot(), Objects: c.objects, Pusher: maintainer, Updates: []Update{tag}}))), "")
	if _, err := c.Commit(t.Context(), branch, refs.Transaction{Kind: "push", Actor: agent.Actor}); !errors.Is(err, refs.ErrStale) {
		t.Fatalf("committing the branch: got %v, want it to be judged again", err)
	}
}
