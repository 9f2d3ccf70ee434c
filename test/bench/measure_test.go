// Package bench measures the real binary, each case beside its baseline in one run.
package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// compare runs the same work on both in turn, and reports the ratio of their median times.
func compare[T any](b *testing.B, baseline, other T, work func(T)) {
	var took [2][]time.Duration
	for b.Loop() {
		for i, subject := range []T{baseline, other} {
			started := time.Now()
			work(subject)
			took[i] = append(took[i], time.Since(started))
		}
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(median(took[0])*1000, "baseline-ms")
	b.ReportMetric(median(took[1])/median(took[0]), "x-baseline")
}

// serverMemory reads a field of proc_pid_status(5), in MB.
func serverMemory(b *testing.B, f *rig.Forge, field string) (mb float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", f.Pid()))
	_, value, _ := strings.Cut(string(status), field+":")
	if _, err := fmt.Sscan(value, &mb); err != nil {
		b.Fatal(err)
	}
	return mb / 1000
}
