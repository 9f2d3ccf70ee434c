package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const checkLength = 5 * time.Second

// BenchmarkQueue counts lengths of a check from the first promotion to the last landing, with 8 slots.
// The Places' first checks have only just begun, so they compete for those slots.
func BenchmarkQueue(b *testing.B) {
	for _, c := range []struct {
		name   string
		places int
		pairs  [][2]int // that fail together, the earlier first
		crowd  int      // other Places that all edit one file, and whose first checks compete too
		reader bool     // asks for their conflicts and the inbox, without a pause
	}{
		{"50-good", 50, nil, 0, false},
		{"50-beside-200", 50, nil, 200, false},
		{"50-beside-200-and-a-reader", 50, nil, 200, true},
		{"50-with-5-pairs", 50, [][2]int{{2, 9}, {11, 17}, {5, 26}, {30, 38}, {21, 47}}, 0, false},
		{"500-good", 500, nil, 0, false},
	} {
		b.Run(c.name, func(b *testing.B) {
			check, want := fmt.Sprint("sleep ", checkLength.Seconds()), []string{}
			for _, pair := range c.pairs {
				check += fmt.Sprintf(" && test ! -e file-%d -o ! -e file-%d", pair[0], pair[1])
				want = append(want, fmt.Sprint("open/", pair[1]))
			}
			slices.Sort(want)
			for b.Loop() {
				f := newPlacesForge(b, fmt.Sprintf("promotion: {checks: [{name: test, run: %q}]}\n", check), c.places)
				if c.crowd > 0 {
					f.open("crowd", c.crowd, func(int) string { return "shared" })
				}
				started := time.Now()
				for i := range c.places {
					f.call("place/promote", fmt.Sprintf(`{"repo": "demo", "place": "open/%d", "no_wait": true}`, i))
				}
				b.ReportMetric(time.Since(started).Seconds(), "s-to-queue")
				for len(rig.JSON[[]api.QueueEntry](f.Admin, "queue", "list", "demo", "--limit", "1")) > 0 {
					if !c.reader {
						time.Sleep(checkLength / 5)
						continue
					}
					f.call("inbox", "{}")
					f.call("place/conflicts", `{"repo": "demo", "place": "crowd/0"}`)
				}
				var last time.Time
				left := []string{}
				for _, p := range rig.JSON[[]api.Place](f.Admin, "place", "list", "demo", "--state", "all", "--limit", "1000") {
					if strings.HasPrefix(p.Name, "crowd/") {
						continue
					}
					if p.State == "open" {
						left = append(left, p.Name)
					} else if p.Updated.After(last) {
						last = p.Updated
					}
				}
				if slices.Sort(left); !slices.Equal(left, want) {
					b.Fatalf("these left the queue: %s", strings.Join(left, " "))
				}
				b.ReportMetric(float64(last.Sub(started))/float64(checkLength), "checks")
				f.Stop()
			}
		})
	}
}
