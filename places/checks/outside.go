package checks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// ref is where a reporter fetches the attempt's commit.
func (a *attempt) ref() string {
	if a.Queued {
		return QueuedRefPrefix + a.Commit.String()
	}
	return placeRefPrefix + a.Commit.String()
}

// awaitReports publishes an attempt's commit, and waits until each task has its report or has timed out, or any check has failed.
func (r *Runner) awaitReports(ctx context.Context, a *attempt, tasks []*task) error {
	var failed bool
	r.locked(func() { failed = a.checked().Failure() != nil })
	if failed {
		return nil
	}
	defer func() {
		r.update(func() { r.requested = slices.DeleteFunc(r.requested, func(t *task) bool { return t.attempt == a }) })
		r.wake.Send() // to withdraw the commit
	}()
	if err := r.publish(ctx, a, tasks); err != nil {
		return err
	}
	for asked := time.Now(); ; {
		changed := r.changes()
		next := r.expire(a, tasks, asked)
		if next == 0 {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(next):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// expire ends the tasks whose time is up. It returns the time until the next timeout, or 0 if there is nothing to wait for.
// A timeout says nothing of the code, so it is no failure that could be reused.
func (r *Runner) expire(a *attempt, tasks []*task, asked time.Time) (next time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range tasks {
		switch left := t.Timeout - time.Since(asked); {
		case t.result != nil:
		case left <= 0:
			t.result = &places.Result{Name: t.Name, Key: t.key, ExitCode: -1, NotRun: true, Commit: a.Commit, Seconds: secondsSince(asked), Time: time.Now().UTC(),
				Stopped: fmt.Sprintf("it timed out, with no report from %s within %v", t.Reporter, t.Timeout)}
		case next == 0 || left < next:
			next = left
		}
	}
	if a.checked().Failure() != nil {
		return 0
	}
	return next
}

// publish gives the commit a ref, and records the request, which is an event.
func (r *Runner) publish(ctx context.Context, a *attempt, tasks []*task) error {
	request := Notice{Kind: KindRequest, Commit: a.Commit, Ref: a.ref()}
	for _, t := range tasks {
		request.Checks = append(request.Checks, t.Name)
	}
	if len(a.Places) > 0 {
		p := a.Places[len(a.Places)-1]
		revisions, err := r.store.Revisions(p)
		if err != nil {
			return err
		}
		request.Place, request.PlaceID, request.Owner = p.Name, p.ID, p.Owner
		if len(revisions) > 0 {
			request.Pusher = revisions[0].Actor
		}
	}
	r.publishing.Lock()
	defer r.publishing.Unlock()
	var updates []refs.Update
	if old := r.store.Repo.Snapshot().Get(request.Ref); old != a.Commit {
		updates = append(updates, refs.Update{Ref: request.Ref, Old: old, New: a.Commit})
	}
	if err := r.writeNotice(ctx, identity.Forge(r.config.Forge), a.Objects, request, updates...); err != nil {
		return err
	}
	r.update(func() { r.requested = append(r.requested, tasks...) })
	return nil
}

// withdraw deletes the refs of the commits that nothing waits for any more, also those from before a restart.
func (r *Runner) withdraw(ctx context.Context) error {
	r.publishing.Lock()
	defer r.publishing.Unlock()
	wanted := map[string]bool{}
	r.locked(func() {
		for _, t := range r.requested {
			wanted[t.attempt.ref()] = true
		}
	})
	tx := refs.Transaction{Kind: kindWithdraw, Actor: identity.Forge(r.config.Forge).Actor}
	for name, id := range r.store.Repo.Snapshot().Under(RefPrefix) {
		if !wanted[name] {
			tx.Updates = append(tx.Updates, refs.Update{Ref: name, Old: id})
		}
	}
	if len(tx.Updates) == 0 {
		return nil
	}
	tx.Objects = r.store.Repo.NewQuarantine()
	defer tx.Objects.Close()
	_, err := r.store.Jailer.Admit(ctx, tx)
	return err
}
