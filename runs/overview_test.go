package runs

import (
	"testing"
	"time"

	"github.com/bailey-forge/bailey/runs/internal/journal"
)

func TestARunThatGoesQuietIsStalled(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		run   Run
		quiet time.Duration
		want  Activity
	}{
		{Run{State: Running}, time.Minute, ActivityWorking},
		{Run{State: Running}, time.Hour, ActivityStalled},
		{Run{State: Sleeping}, time.Hour, ActivityWaiting},
		{Run{State: Queued}, time.Hour, ActivityWaiting},
		{Run{State: Sleeping, Usage: journal.Usage{OutageSleeps: 1}}, 0, ActivityStalled},
		{Run{State: Failed, Usage: journal.Usage{OutageSleeps: 12}}, 0, ActivityFailed},
		{Run{State: Succeeded}, time.Hour, ActivityDone},
	} {
		if got := activityOf(View{Record: Record{Run: c.run}, Active: now.Add(-c.quiet)}, now); got != c.want {
			t.Errorf("a %s run that is quiet for %v is %s, not %s", c.run.State, c.quiet, got, c.want)
		}
	}
}
