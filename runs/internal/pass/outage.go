package pass

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/image"
)

const (
	// maxOutageSleeps in a row add up to about half an hour.
	maxOutageSleeps                      = 12
	firstOutageSleep, longestOutageSleep = 2 * time.Second, 5 * time.Minute
	longestRetryAfter                    = time.Hour
)

// rideOutOutage puts the run to sleep if its harness gave up on a provider that is likely to be back.
// Each call is made with the turn before it on record, so the next pass loses nothing. The sandbox must have ended.
func (p *Pass) rideOutOutage() error {
	if p.agent == nil || p.agent.failure == nil || p.result.Limit != "" {
		return nil
	}
	outage := p.gateway.Outage()
	if outage == nil {
		return nil
	}
	p.chain.Lock()
	slept := p.chain.Last.Run.Usage.OutageSleeps
	p.chain.Unlock()
	length, err := outageSleep(outage, slept, p.run.ID)
	if err != nil {
		return err
	}
	return p.sleepThrough(outageCause(outage), length, slept)
}

// rideOutRegistry puts a run that has woken back to sleep, if err says that the registry of its images is unavailable.
// A new run has no work to lose, and fails at once.
func (p *Pass) rideOutRegistry(err error) error {
	slept := p.run.Usage.OutageSleeps
	if failed, ok := errors.AsType[image.Error](err); !ok || !failed.Outage || len(p.run.Images) == 0 || slept >= maxOutageSleeps {
		return err
	}
	return p.sleepThrough(fault.CauseOf(err), min(firstOutageSleep<<slept, longestOutageSleep), slept)
}

func (p *Pass) sleepThrough(cause string, length time.Duration, slept int) error {
	_, err := fmt.Fprintf(p.log.notices, "bailey: %s; sleeping for %s before trying again (%d of %d)\n", cause, length.Round(time.Second), slept+1, maxOutageSleeps)
	if err != nil {
		return err
	}
	return asleep{until: time.Now().UTC().Add(length), outage: true}
}

// outageSleep is how long to wait after so many sleeps in a row, or the reason to give up.
func outageSleep(outage *gateway.Outage, slept int, run string) (time.Duration, error) {
	const hint = "once the provider is back, `run retry {repo} %s` goes on from the recorded turns"
	switch {
	case slept >= maxOutageSleeps:
		return 0, fault.New(fault.Limit, "%s; the run has slept and tried again %d times in a row, which is the limit", outageCause(outage), slept).Hint(hint, run)
	case outage.RetryAfter > longestRetryAfter:
		return 0, fault.New(fault.Limit, "%s; it asks for a wait of %s, and the limit is %s", outageCause(outage), outage.RetryAfter.Round(time.Second), longestRetryAfter).Hint(hint, run)
	}
	length := min(firstOutageSleep<<slept, longestOutageSleep)
	return max(length, outage.RetryAfter) + rand.N(length/5), nil // so that runs which failed together do not come back together
}

// outageCause leaves out the gateway's hint, which is for a run that has ended.
func outageCause(outage *gateway.Outage) string {
	return strings.Join(strings.Fields(jailer.Mask(fault.CauseOf(outage))), " ")
}
