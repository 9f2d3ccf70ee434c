package jailer

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestADecisionMakesRoomForOneMoreHeldPush(t *testing.T) {
	t.Parallel()
	c := newCourt(t, "")
	first := must(c.hold(agent, "first"))
	for i := range 98 {
		l := label{first.Time.UnixNano() + int64(i), fmt.Sprint(i), Held, actorTag(agent.Actor)}
		must(0, os.WriteFile(c.docket.recordPath(l), []byte("{}"), 0o600))
	}
	c.restart()
	full := func() {
		t.Helper()
		if _, err := c.hold(agent, "refused"); !strings.Contains(fmt.Sprint(err), "100 of yours already are, which is the limit\nhint: ") {
			t.Errorf("one more than the limit: %v", err)
		}
	}
	last := must(c.hold(agent, "last"))
	full()
	if again := must(c.hold(agent, "last")); again.ID != last.ID {
		t.Error("the same push is held twice")
	}
	must(c.Decide(first.ID, "admin", nil))
	must(c.hold(agent, "more"))
	full()
}
