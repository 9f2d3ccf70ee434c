package refs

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
	"github.com/bailey-forge/bailey/refs/object"
)

// branches is the state of the model, and what a read returns.
type branches [4]object.ID

func branchName(i int) string { return fmt.Sprint(Heads, i) }

// swap moves one ref and perhaps a second, while it assumes a third.
type swap struct {
	saw     branches
	moves   []int
	assumes int
	to      object.ID
}

var refTable = porcupine.Model{
	Init: func() any { return branches{} },
	Step: func(state, input, output any) (bool, any) {
		now := state.(branches)
		s, isSwap := input.(swap)
		if !isSwap {
			return output == now, now
		}
		if slices.ContainsFunc(append([]int{s.assumes}, s.moves...), func(i int) bool { return now[i] != s.saw[i] }) {
			return output == false, now
		}
		for _, i := range s.moves {
			now[i] = s.to
		}
		return output == true, now
	},
}

func TestTransactionsAndReadsAreLinearizable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var clock, committed atomic.Int64
	var clients sync.WaitGroup
	histories := make([][]porcupine.Operation, 6)
	for client := range histories {
		record := func(input any, call func() any) {
			op := porcupine.Operation{ClientId: client, Input: input, Call: clock.Add(1), Output: call(), Return: clock.Add(1)}
			histories[client] = append(histories[client], op)
		}
		clients.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for range proof.Pick(40, 1000) {
				q, order := f.NewQuarantine(), random.Perm(len(branches{}))
				s := swap{moves: order[1:][:1+random.IntN(2)], assumes: order[0], to: putCommit(q, NewID())}
				record("read", func() any {
					at := f.Snapshot()
					for i := range s.saw {
						s.saw[i] = at.Get(branchName(i))
					}
					return s.saw
				})
				tx := Transaction{Kind: "test", Objects: q, Assumes: map[string]object.ID{branchName(s.assumes): s.saw[s.assumes]}}
				for _, i := range s.moves {
					tx.Updates = append(tx.Updates, Update{branchName(i), s.saw[i], s.to})
				}
				record(s, func() any {
					_, err := f.Commit(t.Context(), tx)
					if err == nil {
						committed.Add(1)
					} else if !errors.Is(err, ErrStale) {
						t.Error(err)
					}
					return err == nil
				})
			}
		})
	}
	clients.Wait()
	if !porcupine.CheckOperations(refTable, slices.Concat(histories...)) {
		t.Error("no order of the operations explains their results")
	}
	if f.reopen(); int64(f.Snapshot().Seq()) != 1+committed.Load() || committed.Load() == 0 {
		t.Errorf("%d transactions left the ledger at entry %d", committed.Load(), f.Snapshot().Seq())
	}
	f.check(t)
}
