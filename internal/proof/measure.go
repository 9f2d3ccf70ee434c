package proof

import (
	"slices"
	"testing"
	"time"
)

// Timed is how long work takes.
func Timed(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}

// Median is in milliseconds.
func Median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

// Compare runs the same work on both in turn, so that both meet the same load, and reports the ratio of their median times.
func Compare[T any](b *testing.B, baseline, other T, work func(T)) {
	var took [2][]time.Duration
	for b.Loop() {
		for i, subject := range []T{baseline, other} {
			took[i] = append(took[i], Timed(func() { work(subject) }))
		}
	}
	b.ReportMetric(Median(took[0]), "baseline-ms")
	b.ReportMetric(Median(took[1])/Median(took[0]), "x-baseline")
}
