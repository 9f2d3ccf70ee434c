package describe

import (
	"context"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/command"
)

type (
	input struct {
		Repo  string           `json:"repo" arg:"REPO" help:"the repository"`
		Kinds []string         `json:"kinds" flag:"kind" enum:"a,b" help:"which"`
		Wait  command.Duration `json:"wait" flag:"wait" default:"1h" help:"how long"`
	}
	Base struct {
		ID   int       `json:"id"`
		Time time.Time `json:"time,omitzero"`
	}
	Thread struct {
		Base
		ID      string          `json:"id"`
		Replies []*Thread       `json:"replies"`
		Votes   map[string]bool `json:"votes"`
		Raw     []byte          `json:"raw"`
		Hidden  string          `json:"-"`
	}
)

func TestTypeScriptFollowsTheJSON(t *testing.T) {
	op := command.Define(command.Spec[int, int, input, []Thread]{Name: "thread list-all", Summary: "List them",
		Run: func(int, context.Context, input) ([]Thread, error) { return nil, nil }})
	const want = `/** List them. */
bailey.thread.listAll(input: {
  repo: string; // the repository
  kinds?: ("a" | "b")[]; // which
  wait?: string; // how long (like 90s, 2h or 7d); default "1h"
}): DescribeThread[];

interface DescribeThread { id: string; replies: (DescribeThread | null)[]; votes: Record<string, boolean>; raw: string; time?: string; }
`
	if got := TypeScript([]command.Signature{op.Signature}); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
