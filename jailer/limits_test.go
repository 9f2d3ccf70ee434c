package jailer

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestADecisionMakesRoomForOneMoreHeldPush(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	first := must(c.hold(agent, "first"))
	for i := range 98 {
		l := label{first.Time.UnixNano() + int64(i), fmt.Sprint(i), Held, actorTag(agent.Actor)}
		must(0, os.WriteFile(c.Pushes.store.recordPath(l), []byte("{}"), 0o600))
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
	must(c.Pushes.Discard(first.ID, "admin", ""))
	must(c.hold(agent, "more"))
	full()
}

func TestConcurrentPushesAreHeldOnceAndUpToTheLimit(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	heldAfter := func(branches ...string) int {
		var judged []*Judgement
		for _, branch := range branches {
			c.objects = c.repo.NewQuarantine()
			defer c.objects.Close()
			judged = append(judged, c.judge(agent, branch, c.after(c.trunk, files{workflow: branch})))
		}
		var stopping sync.WaitGroup
		for _, j := range judged {
			stopping.Go(func() { _, _ = c.Pushes.Stop(j, "") })
		}
		stopping.Wait()
		return len(c.Pushes.store.list(func(l label) bool { return l.verdict == Held }))
	}
	held := heldAfter("same", "same", "same")
	if held != 1 {
		t.Errorf("one push is held %d times", held)
	}
	for i := held; i < maxHeldPerActor-1; i++ {
		l := label{time.Now().UnixNano(), fmt.Sprint(i), Held, actorTag(agent.Actor)}
		must(0, os.WriteFile(c.Pushes.store.recordPath(l), []byte("{}"), 0o600))
	}
	c.restart()
	if held := heldAfter("a", "b", "c"); held != maxHeldPerActor {
		t.Errorf("%d pushes are held", held)
	}
}
