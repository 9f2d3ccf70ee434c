package refs

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/refs/internal/gittest"
)

// age writes a long ledger in large groups, as a busy forge would, and repacks when that is due.
func (f *fixture) age(entries, hidden int) {
	const groupSize = 2000
	tip := f.Snapshot().TrunkTip()
	for made := 0; made < entries; made += groupSize {
		group := make([]*pending, groupSize)
		for i := range group {
			name := fmt.Sprintf("%sruns/%012d", Hidden, (made+i)%hidden)
			update := Update{name, f.Snapshot().Get(name), tip}
			group[i] = &pending{Transaction: Transaction{Kind: "step", Updates: []Update{update}, Objects: f.NewQuarantine()}, admitted: &admission{}}
		}
		gittest.Must(0, f.write(group))
		if gittest.Must(f.RepackDue()) {
			gittest.Must(0, f.Repack(context.Background()))
		}
	}
}

// BenchmarkOldRepository compares 100,000 entries and 20,000 hidden refs with a fresh repository, taking turns.
func BenchmarkOldRepository(b *testing.B) {
	fresh, old := newFixture(b), newFixture(b)
	fresh.advance(trunk)
	old.advance(trunk)
	old.age(100_000, 20_000)
	compare := func(name string, work func(*fixture)) {
		b.Run(name, func(b *testing.B) {
			var took [2][]time.Duration
			for b.Loop() {
				for i, f := range []*fixture{fresh, old} {
					start := time.Now()
					work(f)
					took[i] = append(took[i], time.Since(start))
				}
			}
			median := func(i int) float64 { return float64(slices.Sorted(slices.Values(took[i]))[len(took[i])/2]) }
			b.ReportMetric(median(1)/median(0), "x-fresh")
			b.ReportMetric(median(1)/1e6, "old-ms")
		})
	}
	compare("poll", func(f *fixture) {
		for range f.Snapshot().Visible("") {
			continue
		}
	})
	// A crash comes, on average, half way between checkpoints.
	for i := range 64 {
		fresh.advance(fmt.Sprint(Heads, i))
		old.advance(fmt.Sprint(Heads, i))
	}
	compare("open", (*fixture).reopen)
	compare("transaction", func(f *fixture) { f.advance(trunk) })
}
