package checks

import (
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/sync/errgroup"
)

// Candidate is a commit that a protected branch may move to.
type Candidate struct {
	At      *refs.Snapshot   // whose trunk gives the policy
	Objects *refs.Quarantine // holds Commit
	Commit  object.ID
	Target  string
	Base    object.ID      // the target's tip. If that is Commit too, no check is skipped.
	Places  []places.Place // whose work it holds, in order
	Queued  bool           // a promotion waits for it
	Again   bool           // earlier failures are not reused
	Only    []string       // if not empty, the keys of the only checks that are wanted
}

// attempt is the policy's checks of one candidate, while they go on.
type attempt struct {
	Candidate
	tree    object.ID
	started time.Time
	tasks   []*task

	images   []places.Image
	noImages error // why they cannot be had. Then no check that needs them is run or reused.

	noSecrets bool // it has a peer's work, so its checks get none of theirs
}

// task is one check of an attempt.
type task struct {
	policy.Check
	key     string
	attempt *attempt

	// The runner's lock guards these.
	execution *execution     // that it runs or has joined
	result    *places.Result // nil until it has ended
}

// Check runs the policy's checks on a candidate, all at once, and reuses the results that it can. It records nothing in a Place.
// Once a check has failed it waits for no reporter, so their results may be missing.
//
// Several calls may share a quarantine.
func (r *Runner) Check(ctx context.Context, c Candidate) (places.Checked, error) {
	a, err := r.begin(ctx, c)
	if err != nil {
		return places.Checked{}, err
	}
	defer r.end(a)
	return r.complete(ctx, a)
}

// begin settles the checks that need not run, and shows the others as waiting.
func (r *Runner) begin(ctx context.Context, c Candidate) (*attempt, error) {
	rules := r.store.PolicyAt(c.At)
	if rules.Invalid != nil {
		return nil, rules.Invalid
	}
	// A quarantine is safe for concurrent use only once it has its folder.
	if err := c.Objects.Unload(); err != nil {
		return nil, err
	}
	tree, err := object.TreeOf(c.Objects, c.Commit)
	if err != nil {
		return nil, err
	}
	var changes []object.Change
	if slices.ContainsFunc(rules.Checks, policy.Check.HasPaths) {
		if changes, err = change.Between(c.Base, c.Commit).Changes(ctx, c.Objects); err != nil {
			return nil, err
		}
	}
	a := &attempt{Candidate: c, tree: tree, started: time.Now()}
	if len(rules.Rules.Environment.Images()) > 0 && r.config.Images != nil {
		a.images, a.noImages = r.config.Images.PinImages(ctx, c.At)
	}
	r.noteImages(a.images)
	if len(r.store.Jailer.Secrets.List().For(secret.Checks, secret.Setup)) > 0 {
		peer, err := places.UnlandedPeer(r.store, c.At, c.Objects, c.Commit, c.Places)
		if err != nil {
			return nil, err
		}
		a.noSecrets = peer != ""
	}
	stored, err := r.storedResults(a)
	if err != nil {
		return nil, err
	}
	r.update(func() {
		for i, check := range rules.Checks {
			if len(c.Only) > 0 && !slices.Contains(c.Only, rules.CheckKeys[i]) {
				continue
			}
			t := &task{Check: check, key: rules.CheckKeys[i], attempt: a}
			touched := slices.ContainsFunc(changes, func(c object.Change) bool { return check.MatchesPath(c.Path) })
			if check.HasPaths() && !touched && c.Base != c.Commit {
				t.result = &places.Result{Name: t.Name, Key: t.key, Skipped: true}
			} else {
				t.result = t.reuse(append(r.recent.find(t.id()), stored...))
			}
			a.tasks = append(a.tasks, t)
		}
		for _, p := range c.Places {
			r.attempts[p.ID] = append(r.attempts[p.ID], a)
		}
	})
	return a, nil
}

func (r *Runner) end(a *attempt) {
	r.update(func() {
		for _, p := range a.Places {
			r.attempts[p.ID] = slices.DeleteFunc(r.attempts[p.ID], func(other *attempt) bool { return other == a })
			if len(r.attempts[p.ID]) == 0 {
				delete(r.attempts, p.ID)
			}
		}
	})
}

// complete runs or awaits each check that has no result yet.
func (r *Runner) complete(ctx context.Context, a *attempt) (places.Checked, error) {
	group, working := errgroup.WithContext(ctx)
	var outside []*task
	for _, t := range a.tasks {
		switch {
		case t.result != nil:
		case t.Reporter != "":
			outside = append(outside, t)
		default:
			group.Go(func() error { return r.runTask(working, t) })
		}
	}
	if len(outside) > 0 {
		group.Go(func() error { return r.awaitReports(working, a, outside) })
	}
	if err := group.Wait(); err != nil {
		return places.Checked{}, causeOr(ctx, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return a.checked(), nil
}

// checked gathers the results so far. It needs the runner's lock.
func (a *attempt) checked() places.Checked {
	checked := places.Checked{Trunk: a.Base, Target: a.Target, Tree: a.tree}
	for _, t := range a.tasks {
		if t.result != nil {
			checked.Results = append(checked.Results, *t.result)
		}
	}
	return checked
}

// causeOr prefers the reason why ctx ended, since err is then only its effect.
func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
