package accounts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

func TestActorsAreFoundInAnyCase(t *testing.T) {
	s, ctx := team(t), t.Context()
	agent := must(s.Actors.Actor(ctx, "AGENT1"))
	equal(t, agent.Name+" "+agent.Owner, "agent1 Reviewer")
	equal(t, fmt.Sprint(namesOf(must(s.Actors.Actors(ctx, Human)))), "[Reviewer admin]")
	equal(t, fmt.Sprint(namesOf(must(s.Actors.Actors(ctx, "")))), "[agent1 Reviewer admin]")
	for _, name := range []string{"", "agent", "agent_", "agent1\x00x"} {
		_, err := s.Actors.Actor(ctx, name)
		refused(t, err, fault.NotFound, "no user or agent")
	}
}

func TestRefusedActorLeavesNothing(t *testing.T) {
	s, ctx := team(t), t.Context()
	used := must(s.Actors.Keys(ctx, "reviewer"))[0]
	for _, row := range []struct {
		actor NewActor
		kind  fault.Kind
		cause string
	}{
		{NewActor{Name: "ADMIN", Kind: Human}, fault.Conflict, "taken"},
		{NewActor{Name: "Agents", Kind: Human}, fault.Invalid, "reserved"},
		{NewActor{Name: "new"}, fault.Invalid, "kind"},
		{NewActor{Name: "new", Kind: Human, Owner: "admin"}, fault.Invalid, "only an agent"},
		{NewActor{Name: "new", Kind: Human, Expires: time.Now()}, fault.Invalid, "only an agent"},
		{NewActor{Name: "new", Kind: Agent}, fault.Invalid, "needs an owner"},
		{NewActor{Name: "new", Kind: Agent, Owner: "new"}, fault.NotFound, "no user"},
		{NewActor{Name: "new", Kind: Agent, Owner: "agent1"}, fault.Invalid, "only a human"},
		{NewActor{Name: "new", Kind: Agent, Owner: "admin", Admin: true}, fault.Invalid, "cannot be an admin"},
		{NewActor{Name: "new", Kind: Human, Key: &used}, fault.Conflict, "already in use"},
		{NewActor{Name: "new", Kind: Human, Key: &Key{}}, fault.Invalid, "empty"},
	} {
		_, err := s.Actors.AddActor(ctx, row.actor)
		refused(t, err, row.kind, row.cause)
		equal(t, len(must(s.Actors.Actors(ctx, ""))), 3)
	}
}

func TestActive(t *testing.T) {
	s, ctx := team(t), t.Context()
	end := time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)
	must(s.Actors.AddActor(ctx, NewActor{Name: "agent2", Kind: Agent, Owner: "reviewer", Expires: end}))
	activeAt := func(now time.Time) error { return must(s.Actors.Actor(ctx, "agent2")).Active(now) }
	before := end.Add(-time.Second)

	equal(t, activeAt(before), nil)
	refused(t, activeAt(end), fault.Denied, "expired at 2999-01-01")
	check(s.Actors.SetDisabled(ctx, "reviewer", true))
	refused(t, activeAt(before), fault.Denied, "its owner Reviewer")
	check(s.Actors.SetDisabled(ctx, "reviewer", false))
	equal(t, activeAt(before), nil)
	check(s.Actors.SetDisabled(ctx, "agent2", true))
	refused(t, activeAt(before), fault.Denied, "agent2 is disabled")
}

func TestKeys(t *testing.T) {
	s, ctx := team(t), t.Context()
	key := *freshKey()
	check(s.Actors.AddKey(ctx, "AGENT1", Key{Public: key.Public, Fingerprint: "not believed", Comment: "laptop"}))
	equal(t, must(s.Actors.ActorByKey(ctx, key.Fingerprint)).Name, "agent1")
	keys := must(s.Actors.Keys(ctx, "agent1"))
	equal(t, len(keys), 2)
	equal(t, keys[0].Comment+line(keys[0].Public), "laptop"+line(key.Public))

	err := s.Actors.AddKey(ctx, "reviewer", key)
	refused(t, err, fault.Conflict, "already in use")
	equal(t, strings.Contains(err.Error(), "agent1"), false)
	refused(t, s.Actors.AddKey(ctx, "stranger", *freshKey()), fault.NotFound, "no user")
	refused(t, s.Actors.RemoveKey(ctx, "reviewer", key.Fingerprint), fault.NotFound, "no key")

	check(s.Actors.RemoveKey(ctx, "agent1", strings.TrimPrefix(key.Fingerprint, "SHA256:")))
	_, err = s.Actors.ActorByKey(ctx, key.Fingerprint)
	refused(t, err, fault.NotFound, "does not know")
}

func TestAnAdminCanAlwaysSignIn(t *testing.T) {
	s, ctx := team(t), t.Context()
	only := must(s.Actors.Keys(ctx, "admin"))[0].Fingerprint
	must(s.Actors.AddActor(ctx, NewActor{Name: "admin2", Kind: Human, Admin: true}))
	refused(t, s.Actors.SetDisabled(ctx, "admin", true), fault.Conflict, "last admin")
	refused(t, s.Actors.RemoveKey(ctx, "admin", only), fault.Conflict, "last key")
	equal(t, must(s.Actors.ActorByKey(ctx, only)).Active(time.Now()), nil)

	check(s.Actors.AddKey(ctx, "admin2", *freshKey()))
	check(s.Actors.RemoveKey(ctx, "admin", only))
	check(s.Actors.SetDisabled(ctx, "admin", true))
	refused(t, s.Actors.SetDisabled(ctx, "admin2", true), fault.Conflict, "last admin")
}

func namesOf(actors []Actor) (names []string) {
	for _, actor := range actors {
		names = append(names, actor.Name)
	}
	return names
}
