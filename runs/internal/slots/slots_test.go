package slots

import (
	"slices"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { proof.Main(m) }

func holds(t *ticket) bool { return slices.Contains(t.actor.holding, t) }

func TestSlotsGoToWhoeverHoldsFewest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 4).Draw(t, "size")
		pool := New(size)
		var tickets []*ticket
		t.Repeat(map[string]func(*rapid.T){"": func(*rapid.T) {}, "change": func(t *rapid.T) {
			waiting := slices.DeleteFunc(slices.Clone(tickets), holds)
			if len(tickets) > 0 && rapid.IntRange(0, 2).Draw(t, "leave") == 0 {
				at := rapid.IntRange(0, len(tickets)-1).Draw(t, "which")
				pool.leave(tickets[at])
				tickets = slices.Delete(tickets, at, at+1)
			} else {
				name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "actor")
				tickets = append(tickets, pool.ask(actorID{Run, name}, func(error) { t.Fatal("a run was preempted") }))
			}
			for _, r := range tickets {
				held := len(r.actor.holding)
				if !holds(r) && (pool.runs < size-1 || pool.runs < size && held == 0) {
					t.Fatalf("%s waits, though only %d of %d slots are held", r.actor.name, pool.runs, size)
				}
				if pool.runs > size || size > 1 && held == size {
					t.Fatalf("of %d slots, %d are held, %d by one actor", size, pool.runs, held)
				}
			}
			for _, winner := range waiting {
				for _, other := range tickets {
					if holds(winner) && !holds(other) && len(other.actor.holding) < len(winner.actor.holding)-1 {
						t.Fatalf("%s got a slot ahead of %s", winner.actor.name, other.actor.name)
					}
				}
			}
		}})
	})
}

func TestNoKindOfWorkStopsAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 9).Draw(t, "size")
		pool := New(size)
		var tickets []*ticket
		ask := func(id actorID) { tickets = append(tickets, pool.ask(id, func(error) {})) }
		leave := func(gone *ticket) {
			pool.leave(gone)
			tickets = slices.DeleteFunc(tickets, func(other *ticket) bool { return other == gone })
		}
		t.Repeat(map[string]func(*rapid.T){"": func(*rapid.T) {}, "change": func(t *rapid.T) {
			if len(tickets) > 0 && rapid.IntRange(0, 3).Draw(t, "leave") == 0 {
				leave(tickets[rapid.IntRange(0, len(tickets)-1).Draw(t, "which")])
			} else {
				ask(actorID{Kind(rapid.IntRange(0, 2).Draw(t, "kind")), rapid.SampledFrom([]string{"a", "b"}).Draw(t, "actor")})
			}
			for stopped := 0; pool.stopping != nil; stopped++ { // a check that is stopped asks again
				victim := pool.stopping
				if victim.actor.kind == Run || stopped > size {
					t.Fatalf("%v is preempted, after %d others", victim.actor.actorID, stopped)
				}
				leave(victim)
				ask(victim.actor.actorID)
			}
			if total := pool.runs + pool.checks; total > size+pool.kept || max(pool.runs, pool.checks) > size {
				t.Fatalf("%d runs and %d checks hold %d slots", pool.runs, pool.checks, size)
			}
			for _, r := range slices.DeleteFunc(slices.Clone(tickets), holds) {
				a := r.actor
				if *pool.held(a.kind) == 0 || (a.kind != Run && pool.runs+pool.checks < size) {
					t.Fatalf("%v waits beside %d runs and %d checks in %d slots", a.actorID, pool.runs, pool.checks, size)
				}
				for _, other := range pool.actors {
					if a.kind == Queue && other.kind == Check && len(other.holding) > pool.kept {
						t.Fatalf("%v waits, while %v has %d slots", a.actorID, other.actorID, len(other.holding))
					}
					hogs := other.kind == Check && len(other.holding) > 1 || a.kind == Queue && other.kind == Check && len(other.holding) > 0
					if a.kind != Run && len(a.holding) == 0 && hogs {
						t.Fatalf("%v has no slot, while %v has %d", a.actorID, other.actorID, len(other.holding))
					}
				}
			}
		}})
	})
}

func TestOneActorFillsAClusterAndAnotherIsNextInLine(t *testing.T) {
	pool := New(8)
	var own []*ticket
	for range 100 {
		own = append(own, pool.ask(actorID{Run, "busy"}, nil))
	}
	for room := 8; room < 70; room++ {
		pool.Resize(room)
		other := pool.ask(actorID{Run, "other"}, nil)
		if held := len(own[0].actor.holding); held != room || !holds(other) || pool.Size() != room {
			t.Fatalf("with room for %d, one actor holds %d, and another holds one: %v", room, held, holds(other))
		}
		pool.leave(other)
	}
}
