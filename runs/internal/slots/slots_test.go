package slots

import (
	"slices"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestSlotsGoToWhoeverHoldsFewest(t *testing.T) {
	type request struct {
		actor   string
		granted chan struct{}
	}
	holds := func(r request) bool {
		select {
		case <-r.granted:
			return true
		default:
			return false
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 4).Draw(t, "size")
		pool := New(size)
		var requests []request
		t.Repeat(map[string]func(*rapid.T){"": func(*rapid.T) {}, "change": func(t *rapid.T) {
			waiting := slices.DeleteFunc(slices.Clone(requests), holds)
			if len(requests) > 0 && rapid.IntRange(0, 2).Draw(t, "leave") == 0 {
				at := rapid.IntRange(0, len(requests)-1).Draw(t, "which")
				pool.leave(requests[at].actor, requests[at].granted)
				requests = slices.Delete(requests, at, at+1)
			} else {
				actor := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "actor")
				requests = append(requests, request{actor, pool.ask(actor)})
			}
			held, total := map[string]int{}, 0
			for _, r := range requests {
				if holds(r) {
					held[r.actor]++
					total++
				}
			}
			for _, r := range requests {
				if !holds(r) && (total < size-1 || total < size && held[r.actor] == 0) {
					t.Fatalf("%s waits, though only %d of %d slots are held: %v", r.actor, total, size, held)
				}
				if total > size || size > 1 && held[r.actor] == size {
					t.Fatalf("of %d slots, too many are held: %v", size, held)
				}
			}
			for _, winner := range waiting {
				for _, other := range requests {
					if holds(winner) && !holds(other) && held[other.actor] < held[winner.actor]-1 {
						t.Fatalf("%s got a slot ahead of %s: %v", winner.actor, other.actor, held)
					}
				}
			}
		}})
	})
}
