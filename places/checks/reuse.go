package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// maxRecent bounds the results that are kept for reuse beside those of open Places.
	maxRecent = 256
	// maxTwins bounds the Places with one merge result whose records are searched for results.
	maxTwins = 64
)

// resultID says what a result counts for.
type resultID struct {
	subject     object.ID // a tree, or the commit that a reporter was asked about
	target, key string
	images      string
	noSecrets   bool
}

func (t *task) id() resultID {
	if t.Reporter != "" {
		return resultID{t.attempt.Commit, t.attempt.Target, t.key, "", false}
	}
	return resultID{t.attempt.tree, t.attempt.Target, t.key, fmt.Sprint(t.attempt.images), t.attempt.noSecrets}
}

// reuse returns the newest of some results that is this check's, if that may stand for it.
func (t *task) reuse(known []places.Result) *places.Result {
	var newest *places.Result
	for _, result := range known {
		sameInputs := t.Reporter != "" || (t.attempt.noImages == nil && slices.Equal(result.Images, t.attempt.images) && result.NoSecrets == t.attempt.noSecrets)
		if result.Key == t.key && sameInputs && !result.NotRun && !result.Skipped && (newest == nil || result.Time.After(newest.Time)) {
			newest = &result
		}
	}
	if newest == nil || (t.attempt.Again && !newest.Passed() && newest.Time.Before(t.attempt.started)) {
		return nil
	}
	newest.Reused = true
	return newest
}

// recentResults are the latest results with their output, oldest first.
type recentResults []recentResult

type recentResult struct {
	id     resultID
	result places.Result
}

func (all *recentResults) add(id resultID, result places.Result) {
	*all = append((*all)[max(len(*all)+1-maxRecent, 0):], recentResult{id, result})
}

func (all *recentResults) find(id resultID) (found []places.Result) {
	for _, recent := range *all {
		if recent.id == id {
			found = append(found, recent.result)
		}
	}
	return found
}

// storedResults gathers what the records of open Places say of an attempt's tree.
func (r *Runner) storedResults(a *attempt) (stored []places.Result, err error) {
	twins, err := r.store.Select(maxTwins, func(p *places.Place) bool {
		return p.Checked.Tree == a.tree && cmp.Or(p.Checked.Target, a.At.Trunk()) == a.Target
	})
	if err != nil {
		return nil, err
	}
	for _, p := range twins {
		h, err := r.store.History(p)
		if r.store.Repo.NoteDamage(places.RefPrefix+p.ID, err) != nil {
			continue // the checks simply run again
		}
		if err != nil {
			return nil, err
		}
		// A report counts only for its commit. Outside the queue nothing lands, so a Place keeps showing the one that it has.
		sameMerge := !a.Queued && len(a.Places) == 1 && a.Places[0].ID == p.ID && p.Checked.Trunk == a.Base
		stored = append(stored, slices.DeleteFunc(h.Results, func(result places.Result) bool {
			return !result.Commit.IsZero() && result.Commit != a.Commit && !sameMerge
		})...)
	}
	return stored, nil
}
