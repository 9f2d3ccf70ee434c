package refs

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
)

// age writes a long ledger as one group, in one pack, which takes seconds rather than minutes.
func (f *fixture) age(entries, hidden int) {
	w, none := f.newWriter(), f.NewQuarantine()
	defer w.records.Close()
	for i := range entries {
		name := fmt.Sprintf("%sruns/%012d", Hidden, i%hidden)
		tx := Transaction{Kind: "step", Updates: []Update{{name, w.after.Get(name), w.after.TrunkTip()}}, Objects: none}
		gittest.Must(0, w.add(&pending{Transaction: tx, admitted: &admission{}}))
	}
	gittest.Must(w.records.admit(context.Background(), []Update{{New: w.after.Get(LedgerRef)}})).stage(w.batch)
	gittest.Must(0, w.commit())
	gittest.Must(0, f.files.Pack(w.after.all(), trunk))
	f.reopen()
}

// BenchmarkOldRepository compares 100,000 entries and 20,000 hidden refs with a fresh repository, taking turns.
func BenchmarkOldRepository(b *testing.B) {
	fresh, old := newFixture(b), newFixture(b)
	fresh.advance(trunk)
	old.advance(trunk)
	old.age(100_000, 20_000)
	compare := func(name string, work func(*fixture)) {
		b.Run(name, func(b *testing.B) { proof.Compare(b, fresh, old, work) })
	}
	// A crash comes, on average, half way between checkpoints.
	for i := range 64 {
		fresh.advance(fmt.Sprint(Heads, i))
		old.advance(fmt.Sprint(Heads, i))
	}
	compare("open", (*fixture).reopen)
	compare("poll", func(f *fixture) { _ = maps.Collect(f.Snapshot().Visible("")) })
	compare("transaction", func(f *fixture) { f.advance(trunk) })
}
