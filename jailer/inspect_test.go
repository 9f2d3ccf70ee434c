package jailer

import (
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

func TestAPushThatIsKeptOpenIsOpenedOnceAndOnlyWhileHeld(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	held := must(f.hold(agent, "work"))
	ctx, release := KeepOpen(t.Context())
	defer release()
	opened := map[*refs.Quarantine]bool{}
	look := func(record Record, objects *refs.Quarantine) error {
		opened[objects] = true
		_, _, err := objects.Stat(record.Updates[0].New)
		return err
	}
	for range 3 {
		must(0, f.Pushes.Inspect(ctx, held.ID, look))
	}
	if len(opened) != 1 {
		t.Errorf("it was opened %d times", len(opened))
	}
	must(f.Pushes.Discard(held.ID, "admin", ""))
	if err := f.Pushes.Inspect(ctx, held.ID, look); fault.KindOf(err) != fault.Conflict {
		t.Errorf("once it is discarded: %v", err)
	}
}
