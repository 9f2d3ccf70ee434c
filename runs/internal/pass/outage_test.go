package pass

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/runs/internal/gateway"
)

func TestSleepsForAnOutageGrowAndEnd(t *testing.T) {
	outage := &gateway.Outage{Cause: errors.New("answered 529")}
	var total time.Duration
	for slept := range maxOutageSleeps {
		length, err := outageSleep(outage, slept, "r1")
		if err != nil {
			t.Fatal(err)
		}
		total += length
	}
	if total < 28*time.Minute || total > 35*time.Minute {
		t.Errorf("the sleeps add up to %s", total)
	}
	if _, err := outageSleep(outage, maxOutageSleeps, "r1"); err == nil || !strings.Contains(err.Error(), "answered 529; the run has slept and tried again 12 times") {
		t.Errorf("past the limit: %v", err)
	}
	outage.RetryAfter = time.Hour
	if length, err := outageSleep(outage, 0, "r1"); length < time.Hour || err != nil {
		t.Errorf("asked for an hour: %s, %v", length, err)
	}
	outage.RetryAfter = 2 * time.Hour
	if _, err := outageSleep(outage, 0, "r1"); err == nil || !strings.Contains(err.Error(), "a wait of 2h") {
		t.Errorf("asked for two hours: %v", err)
	}
}
