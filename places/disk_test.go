package places_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
)

// fullDiskChecker meets a full disk the first time, and passes from then on.
type fullDiskChecker struct{ runs atomic.Int32 }

func (c *fullDiskChecker) Check(context.Context, checks.Request) (checks.Outcome, error) {
	if c.runs.Add(1) == 1 {
		return checks.Outcome{}, fmt.Errorf("checkout: %w", syscall.ENOSPC)
	}
	return checks.Outcome{}, nil
}

func TestACheckThatMeetsAFullDiskIsTriedAgainAndNotRecorded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: checkedPolicy}, new(fullDiskChecker))
	f.propose("work")
	p := f.until("work", isChecked)
	for op, err := range f.Operations(p) {
		f.must(err)
		if len(op.Checks) > 0 && !op.Checks[0].Passed() {
			t.Errorf("this was recorded: %+v", op.Checks)
		}
	}
}

const outputLimit = 64 << 10

type talkativeChecker struct{}

func (talkativeChecker) Check(context.Context, checks.Request) (checks.Outcome, error) {
	return checks.Outcome{ExitCode: 1, Output: strings.Repeat("a line\n", outputLimit)}, nil
}

func TestACheckWhoseOutputIsCutSaysSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: checkedPolicy}, talkativeChecker{})
	f.propose("work")
	h, err := f.History(f.until("work", isChecked))
	f.must(err)
	if output := h.Results[0].Output; len(output) > outputLimit || !strings.HasPrefix(output, "[Earlier output is left out.]") {
		t.Errorf("it has %d bytes, from %.40q", len(output), output)
	}
}

func TestAFullDiskLeavesAPlaceInTheQueue(t *testing.T) {
	t.Parallel()
	checker := new(fullDiskChecker)
	checker.runs.Store(1)
	f := newFixture(t, files{policy.Path: checkedPolicy}, checker)
	f.propose("first")
	f.propose("second")
	f.until("second", isChecked)
	f.must(f.promote("first", places.Promotion{}))
	checker.runs.Store(0) // for the merge with the new trunk, which only the queue checks
	f.must(f.promote("second", places.Promotion{}))
	if runs := checker.runs.Load(); runs != 2 {
		t.Errorf("the merge was checked %d times", runs)
	}
}
