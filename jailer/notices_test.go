package jailer

import (
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

func TestAPusherIsToldOnceOfADiscardedPush(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	held := must(c.hold(agent, "work"))
	if _, err := c.Pushes.Discard(held.ID, "admin", strings.Repeat("x", maxReasonSize+1)); fault.KindOf(err) != fault.Limit {
		t.Fatalf("a reason past the limit: %v", err)
	}
	must(c.Pushes.Discard(held.ID, "admin", "not now"))
	if told := append(must(c.Pushes.TakeNotices(writer.Actor, held.Updates)), must(c.Pushes.TakeNotices(agent.Actor, []refs.Update{{Ref: refs.Heads + "other"}}))...); len(told) > 0 {
		t.Errorf("another actor, or a push to another ref, is told of %v", told)
	}
	if told := must(c.Pushes.TakeNotices(agent.Actor, held.Updates)); len(told) != 1 || told[0].WhyDiscarded() != "discarded by admin: not now" {
		t.Errorf("the pusher is told of %v", told)
	}
	c.restart()
	if again := must(c.Pushes.TakeNotices(agent.Actor, held.Updates)); len(again) > 0 {
		t.Errorf("the pusher is told again of %v", again)
	}
}

func TestAPusherIsRemindedOfAnExpiredPushForAWhile(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	held := must(c.hold(agent, "work"))
	must(0, c.Pushes.Expire(held.Time.Add(DefaultHeldFor)))
	if untold := must(c.Pushes.Notices(agent.Actor)); len(untold) != 1 || untold[0].WhyDiscarded() != "discarded: no maintainer decided it in time" {
		t.Errorf("the pusher is reminded of %v", untold)
	}
	must(0, c.Pushes.store.edit(held.ID, func(r *Record) bool {
		r.Decided = r.Decided.Add(-noticeFor - time.Minute)
		return true
	}))
	if untold := must(c.Pushes.Notices(agent.Actor)); len(untold) > 0 {
		t.Errorf("the pusher is still reminded of %v", untold)
	}
}

func TestAPurgeErasesASecretFromAReason(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	held := must(c.hold(agent, "work"))
	must(c.Pushes.Discard(held.ID, "admin", "it needs correct-horse"))
	must(PurgeSecret(t.Context(), c.Jailer, "correct-horse"))
	if reason := must(c.Pushes.Get(held.ID)).Reason; !strings.HasPrefix(reason, "it needs PURGED") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestAHeldPushIsDiscardedUnlessItMovedTheRefItself(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	overtaken, entered := must(c.hold(agent, "a")), must(c.hold(agent, "b"))
	c.objects = c.repo.NewQuarantine()
	c.admit(c.judge(agent, "a", c.trunk), "another")
	c.admit(c.judge(agent, "b", c.trunk), entered.ID)
	c.expectList(Held, 9)
	c.expectList(Discarded, 9, overtaken.ID)
	if verdict := must(c.Pushes.Get(entered.ID)).Verdict; verdict != Promoted {
		t.Errorf("the push that entered is %s", verdict)
	}
}
