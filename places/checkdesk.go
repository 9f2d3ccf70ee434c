package places

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
)

// checkDesk is what is known of checks beyond the Places' records.
type checkDesk struct {
	wake chan struct{}

	mu      sync.Mutex
	asked   []*checkOrder
	flights map[object.ID]*flight // by tree
	recent  []Checked             // with output, oldest first
}

// flight is the checks of one tree, under way.
type flight struct {
	place, check string
	landed       chan struct{}
}

type checkOrder struct {
	place string
	again bool
	done  chan struct{}
	err   error
}

func newCheckDesk() checkDesk {
	return checkDesk{wake: make(chan struct{}, 1), flights: map[object.ID]*flight{}}
}

// runningFor names the check that is running for a Place, if one is.
func (d *checkDesk) runningFor(place string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range d.flights {
		if f.place == place {
			return f.check
		}
	}
	return ""
}

// takeOff waits for others who check the same tree, so that their results can be reused.
func (d *checkDesk) takeOff(ctx context.Context, tree object.ID, place string) (*flight, error) {
	for {
		d.mu.Lock()
		other := d.flights[tree]
		if other == nil {
			defer d.mu.Unlock()
			d.flights[tree] = &flight{place: place, landed: make(chan struct{})}
			return d.flights[tree], nil
		}
		d.mu.Unlock()
		select {
		case <-other.landed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (d *checkDesk) locked(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

// ForgetChecks drops the output of checks that is kept in memory, which a purge cannot rewrite.
func (b *Book) ForgetChecks() { b.checks.locked(func() { b.checks.recent = nil }) }

// Check has the policy's checks run on what a Place would make of the trunk now, without landing it.
// With again, failures on that very tree are not reused. The checks go on if the caller does not wait.
func (b *Book) Check(ctx context.Context, name string, again, wait bool) (Place, error) {
	p, err := b.Find(name)
	if err = cmp.Or(err, mustBeOpen(p), b.repo.Snapshot().AtHome("run checks"), b.Needs().invalid); err != nil {
		return p, err
	}
	order := &checkOrder{place: p.ID, done: make(chan struct{})}
	b.checks.locked(func() {
		if at := slices.IndexFunc(b.checks.asked, func(o *checkOrder) bool { return o.place == p.ID }); at >= 0 {
			order = b.checks.asked[at]
		} else {
			b.checks.asked = append(b.checks.asked, order)
		}
		order.again = order.again || again
	})
	select {
	case b.checks.wake <- struct{}{}:
	default:
	}
	if !wait {
		return p, nil
	}
	select {
	case <-order.done:
		p, err = b.Find(p.ID)
		return p, cmp.Or(order.err, err)
	case <-ctx.Done():
		return p, context.Cause(ctx)
	}
}

// checkNext runs the checks that were asked for first, or else those of the oldest head that has none.
// tried holds the heads whose checks could not start, such as those that conflict with the trunk.
func (b *Book) checkNext(ctx context.Context, tried *attempts) (worked bool, err error) {
	var order *checkOrder
	b.checks.locked(func() {
		if len(b.checks.asked) > 0 {
			order, b.checks.asked = b.checks.asked[0], b.checks.asked[1:]
		}
	})
	if order != nil {
		err := b.check(ctx, order.place, order.again, nil)
		if disk.Trouble(err) {
			b.checks.locked(func() { b.checks.asked = append(b.checks.asked, order) })
			return true, err
		}
		order.err = err
		close(order.done)
		return true, nil
	}
	needs := b.Needs()
	if len(needs.Checks) == 0 {
		return false, nil
	}
	_, open, err := b.index.Opened()
	p := tried.next(open, needs, needs.checksDue)
	if p == nil || err != nil {
		return false, err
	}
	if err := b.check(ctx, p.ID, false, nil); fault.KindOf(err) == fault.Internal {
		return true, err
	}
	return true, nil
}

func (n *Needs) checksDue(p *Place) bool {
	return n.state(p) == Pending && p.Queued == nil && !p.onlyImported() && !p.Remote()
}
