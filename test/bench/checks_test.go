package bench

import (
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// BenchmarkFirstChecks pushes 48 Places at once to a forge with 8 slots, and counts the time until all
// have passed in lengths of their check. The least possible is 6, and the target is 8.
func BenchmarkFirstChecks(b *testing.B) {
	const places, length = 48, 5 * time.Second
	for b.Loop() {
		f := newPlacesForge(b, "promotion: {checks: [{name: test, run: sleep 5}]}\n", places)
		pushed := rig.JSON[api.Place](f.Admin, "place", "show", "demo", "open/0").Created
		for len(rig.JSON[[]api.Place](f.Admin, "place", "list", "demo", "--checks", "passed")) < places {
			if time.Since(pushed) > 2*places*length {
				b.Fatal("the checks have not all passed")
			}
			time.Sleep(length / 10)
		}
		b.ReportMetric(float64(time.Since(pushed))/float64(length), "lengths")
	}
}
