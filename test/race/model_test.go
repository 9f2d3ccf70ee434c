// Package race checks that concurrent pushes, promotions, claims and reads are linearizable, and that
// work leaves nothing behind in the server.
package race

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs"
)

func TestMain(m *testing.M) { proof.Main(m) }

// repository has one task. Each push is of a commit that conflicts with no other.
type repository interface {
	branches() branches
	head(place string) string // is empty unless the Place is open
	holder() string
	claim(who string) error
	free() error
	push(who, place, old string) (head string, err error)
	promote(place, head string) (trunk string, err error)
}

var placeNames = [2]string{"place-0", "place-1"}

type branches struct {
	trunk string
	heads [len(placeNames)]string
}

type state struct {
	branches
	holder string
}

// An operation says whether a state explains what it saw, and changes the state as it did.
type operation func(*state) bool

// history is what the clients of a repository have seen.
type history struct {
	repository
	clock atomic.Int64
	wins  sync.Map // the kinds of write that have succeeded

	mu         sync.Mutex
	operations []porcupine.Operation
}

func (h *history) record(do func() operation) {
	op := porcupine.Operation{Call: h.clock.Add(1), Output: do(), Return: h.clock.Add(1)}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, op)
}

// write is an operation that must succeed exactly when the state allows it.
func (h *history) write(kind string, err error, allowed operation, effect func(*state)) operation {
	if err == nil {
		h.wins.Store(kind, true)
	}
	return func(s *state) bool {
		if err != nil {
			return !allowed(s) || errors.Is(err, refs.ErrStale) // it lost too many races, and says to try again
		}
		defer effect(s)
		return allowed(s)
	}
}

// act reads the branches, and then does one thing.
func (h *history) act(who string, random *rand.Rand) {
	var saw branches
	h.record(func() operation {
		saw = h.branches()
		return func(s *state) bool { return s.branches == saw }
	})
	i := random.IntN(len(placeNames))
	place, seen := placeNames[i], saw.heads[i]
	unmoved := func(s *state) bool { return s.heads[i] == seen }
	h.record(func() operation {
		switch choice := random.IntN(8); {
		case choice == 0:
			head := h.head(place)
			return func(s *state) bool { return s.heads[i] == head }
		case choice == 1:
			holder := h.holder()
			return func(s *state) bool { return s.holder == holder }
		case choice == 2:
			return h.write("claim", h.claim(who), func(s *state) bool { return s.holder == "" || s.holder == who }, func(s *state) { s.holder = who })
		case choice == 3:
			return h.write("free", h.free(), func(*state) bool { return true }, func(s *state) { s.holder = "" })
		case choice <= 5 && seen != "":
			trunk, err := h.promote(place, seen)
			return h.write("promote", err, unmoved, func(s *state) { s.heads[i], s.trunk = "", trunk })
		}
		head, err := h.push(who, place, seen)
		return h.write("push", err, unmoved, func(s *state) { s.heads[i] = head })
	})
}

func (h *history) allKindsWon() bool {
	return !slices.ContainsFunc([]string{"push", "promote", "claim", "free"}, func(kind string) bool {
		_, won := h.wins.Load(kind)
		return !won
	})
}

const clients = 4

func clientName(i int) string { return fmt.Sprint("writer-", i) }

// checkLinearizable has each client act so many times, and more until each kind of write has succeeded.
func checkLinearizable(t *testing.T, r repository, acts int) {
	h, start := &history{repository: r}, state{branches: r.branches()}
	var working sync.WaitGroup
	for client := range clients {
		working.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for n := 0; n < acts || (!h.allKindsWon() && n < 20*acts); n++ {
				h.act(clientName(client), random)
			}
		})
	}
	if working.Wait(); !h.allKindsWon() {
		t.Error("a kind of write never succeeded")
	}
	model := porcupine.Model{
		Init: func() any { return start },
		Step: func(before, _, op any) (bool, any) {
			s := before.(state)
			explained := op.(operation)(&s)
			return explained, s
		},
	}
	if !porcupine.CheckOperations(model, h.operations) {
		t.Errorf("no order of the %d operations explains their results", len(h.operations))
	}
}
