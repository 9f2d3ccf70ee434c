package places

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs/object"
)

// restAfterFailure keeps a worker from spinning while the disk is full.
const restAfterFailure = 2 * time.Second

// Staff is what a Book needs to work with nobody calling.
type Staff struct {
	Checker Checker
	// Marker is a file that exists while promotions or checks may be due, so that a starting forge
	// opens only the repositories that have some.
	Marker   string
	Announce func() // a change that no ledger entry records
	Log      *slog.Logger
}

// Start sets two workers going, before the Book is shared. One lands what is queued or may land unattended.
// The other checks each new head, so a slow check of one Place holds up no promotion of another.
func (b *Book) Start(staff Staff) (stop func()) {
	_, unmarked := os.Stat(staff.Marker)
	b.staff, b.queue.marked = staff, unmarked == nil
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	workers.Go(func() { b.work(ctx, nil, b.promoteNext) })
	workers.Go(func() { b.work(ctx, b.checks.wake, b.checkNext) })
	workers.Go(func() { b.followLedger(ctx) })
	return sync.OnceFunc(func() {
		cancel()
		workers.Wait()
		b.index.Close()
		b.Tasks.Stop()
	})
}

func (b *Book) work(ctx context.Context, wake <-chan struct{}, next func(context.Context, *attempts) (bool, error)) {
	for tried := new(attempts); ctx.Err() == nil; {
		changed, rested := b.repo.Snapshot().Superseded(), (<-chan time.Time)(nil)
		worked, err := false, error(nil)
		if !b.repo.Snapshot().Follows() && b.repo.Writable() == nil {
			worked, err = next(ctx, tried)
		}
		if err != nil && ctx.Err() == nil {
			b.staff.Log.Error("cannot check or promote", "error", err)
			changed, rested = nil, time.After(restAfterFailure)
			tried.metDiskTrouble = tried.metDiskTrouble || disk.Trouble(err)
		} else if worked {
			continue
		} else if tried.metDiskTrouble { // the other Places have had their turn first
			tried = new(attempts)
			continue
		}
		select {
		case <-changed:
		case <-rested:
		case <-wake:
		case <-ctx.Done():
		}
	}
}

// followLedger reads the indexes now and then, so that nobody finds them far behind.
func (b *Book) followLedger(ctx context.Context) {
	for at := b.repo.Snapshot(); ; {
		select {
		case <-at.Superseded():
		case <-ctx.Done():
			return
		}
		before := at.Seq()
		if at = b.repo.Snapshot(); at.Seq()/chain.SaveEvery > before/chain.SaveEvery {
			_, _ = b.Tasks.List(tasks.Open, 0) // whoever needs one gets the error
			_, _ = b.List(Open, 0)
		}
	}
}

// attempts lets a worker try each Place once, until the Place or the policy changes.
type attempts struct {
	rules *policy.Policy
	tips  map[object.ID]bool
	// metDiskTrouble means that an attempt failed for no fault of its Place, and must be made again.
	metDiskTrouble bool
}

// next takes the oldest Place that is due and has not been tried as it stands.
func (a *attempts) next(open []*Place, needs *Needs, due func(*Place) bool) *Place {
	if a.tips == nil || a.rules != needs.rules {
		a.rules, a.tips = needs.rules, map[object.ID]bool{}
	}
	if len(a.tips) > 2*len(open) {
		standing := map[object.ID]bool{}
		for _, p := range open {
			standing[p.tip] = a.tips[p.tip]
		}
		a.tips = standing
	}
	for _, p := range slices.Backward(open) {
		if due(p) && !a.tips[p.tip] {
			a.tips[p.tip] = true
			return p
		}
	}
	return nil
}

// await returns a Place once it is as wanted.
func (b *Book) await(ctx context.Context, id string, wanted func(Place) bool) (Place, error) {
	for {
		at, p, err := b.find(id)
		if err != nil || wanted(p) {
			return p, err
		}
		select {
		case <-at.Superseded():
		case <-ctx.Done():
			return p, context.Cause(ctx)
		}
	}
}

// while returns a context that ends once something no longer holds of a Place.
func (b *Book) while(ctx context.Context, id string, holds func(Place) bool) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		_, _ = b.await(ctx, id, func(p Place) bool { return !holds(p) })
		cancel(errSuperseded)
	})
	return ctx, func() {
		cancel(nil)
		watcher.Wait()
	}
}
