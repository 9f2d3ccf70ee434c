package places

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/jailer/policy"
)

// reportRatio runs the same work on both in turn, so that both meet the same load.
func reportRatio(b *testing.B, baseline, grown *fixture, work func(*fixture)) {
	var took [2][]time.Duration
	work(baseline)
	work(grown)
	for b.Loop() {
		for i, f := range []*fixture{baseline, grown} {
			started := time.Now()
			work(f)
			took[i] = append(took[i], time.Since(started))
		}
	}
	median := func(times []time.Duration) float64 { return float64(slices.Sorted(slices.Values(times))[len(times)/2]) }
	b.ReportMetric(median(took[1])/median(took[0]), "x-baseline")
}

// BenchmarkBookWithManyClosed sets 10,000 closed Places against none, beside 20 open ones.
// It leaves out the opening of the repository, which is package refs' to measure.
func BenchmarkBookWithManyClosed(b *testing.B) {
	trunk := files{policy.Path: "promotion: {approvals: 1}\n"}
	fresh, aged := newFixture(b, trunk, nil), newFixture(b, trunk, nil)
	for i := range 10 {
		aged.closeMany(fmt.Sprint("old", i, "-"), 1000)
	}
	for _, f := range []*fixture{fresh, aged} {
		f.pushMany("open", 20)
		f.restart()
	}
	for name, work := range map[string]func(*fixture){
		"start": func(f *fixture) { _, err := NewBook(f.repo, f.jail, f.directory).List(Open, 1000); f.must(err) },
		"list":  func(f *fixture) { _, err := f.List(Open, 1000); f.must(err) },
		"show":  func(f *fixture) { f.detail("open7") },
		"inbox": func(f *fixture) { _, err := f.Inbox(f.ctx, Viewer{Name: "admin", Maintains: true}, 50); f.must(err) },
	} {
		b.Run(name, func(b *testing.B) { reportRatio(b, fresh, aged, work) })
	}
}
