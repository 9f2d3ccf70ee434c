package refs

import (
	"testing"

	"pgregory.net/rapid"
)

func TestForwardGivesEachEntryOnceAndInOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	snapshots := []*Snapshot{f.Snapshot()}
	for range 2*stride + 3 {
		f.advance(Heads + "main")
		snapshots = append(snapshots, f.Snapshot())
	}
	rapid.Check(t, func(t *rapid.T) {
		forward := &Forward{Repo: f.Repo}
		for range 2 {
			at := snapshots[len(snapshots)-1-rapid.SampledFrom([]int{0, 3, 4, 5, stride + 4}).Draw(t, "back")]
			seq := min(rapid.SampledFrom([]int{0, 1, stride - 1, stride, stride + 1, 2 * stride, 3 * stride}).Draw(t, "after"), at.Seq())
			for entry, err := range forward.After(seq, at) {
				if seq++; err != nil || entry.Seq != seq {
					t.Fatalf("got entry %d, want %d: %v", entry.Seq, seq, err)
				}
			}
			if seq != at.Seq() {
				t.Fatalf("ended at %d of %d", seq, at.Seq())
			}
		}
	})
}
