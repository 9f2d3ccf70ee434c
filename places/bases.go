package places

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// merging is a Place on its way onto the trunk, as the change from one base.
type merging struct {
	Place
	at       *refs.Snapshot
	objects  *refs.Quarantine
	commits  []object.ID // that the trunk lacks
	squashed []object.ID // the tips of those that it has had in squashes
	base     object.ID
	tree     object.ID // the result
}

// merge finds the result, or says why there is none that the Place's diff would stand for.
func (m *merging) merge(ctx context.Context) (err error) {
	trunk := m.at.TrunkTip()
	if m.commits, err = m.objects.History().Range(m.Head, trunk); err != nil {
		return err
	}
	if len(m.commits) == 0 {
		return fault.New(fault.Conflict, "there is nothing to promote: the trunk already has every commit of %s", m.Name).
			Hint("push a change to it, or close it with `place discard REPO %s`", m.Name)
	}
	if m.squashed, err = m.findSquashed(); err != nil {
		return err
	}
	if slices.Contains(m.squashed, m.Head) {
		return fault.New(fault.Conflict, "there is nothing to promote: every commit of %s has landed in a squash", m.Name).
			Hint("close it with `place discard REPO %s`; if that squash was reverted, revert the revert in a new Place", m.Name)
	}
	if m.base, err = m.objects.History().MergeBase(m.Head, trunk); err != nil {
		return err
	}
	var conflicts []string
	if m.tree, conflicts, err = (span{m.base, m.Head}).onto(ctx, m.objects, trunk); err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return m.conflict(conflicts)
	}
	return cmp.Or(m.checkOneBase(ctx), m.checkSquashed(ctx))
}

func (m *merging) conflict(paths []string) error {
	conflict := fault.New(fault.Conflict, "%s conflicts with %s in:\n%s", m.Name, m.at.Trunk(), list("  ", paths))
	switch {
	case len(m.squashed) > 0:
		return conflict.Hint("it builds on what has landed in a squash, so %s", m.rebaseHint())
	case m.base.IsZero():
		return conflict.Hint("they share no history, so %s must run `%s`, resolve the conflicts, and push again", m.Owner, pullUnrelated(m.at.Trunk()))
	}
	return conflict.Hint("%s must merge or rebase onto %s, and push again", m.Owner, m.at.Trunk())
}

// checkOneBase refuses a Place that parts from the trunk in several places, if it matters which is taken.
// The diff from just one could bring back what the trunk has removed, or hide what the Place removes.
func (m *merging) checkOneBase(ctx context.Context) error {
	sinceBase, err := m.objects.History().Range(m.Head, m.base)
	if err != nil || len(sinceBase) == len(m.commits) {
		return err
	}
	tree, conflicts, err := m.objects.Merge(ctx, m.at.TrunkTip(), m.Head)
	if err != nil || (tree == m.tree && len(conflicts) == 0) {
		return err
	}
	return fault.New(fault.Conflict, "%s has several merge bases with %s, and its diff is not what a merge would change", m.Name, m.at.Trunk()).
		Hint("%s must merge %s, and push again", m.Owner, m.at.Trunk())
}

// commitSet is some commits, by their IDs.
type commitSet map[object.ID]bool

func (set commitSet) add(commits []object.ID) {
	for _, id := range commits {
		set[id] = true
	}
}

// withHistory is a repository or a quarantine.
type withHistory interface {
	object.Source
	History() *object.History
}

// commitsBeyond lists what a head has beyond a commit of the trunk. That head may come from a trailer, and so be anything, or be gone.
func commitsBeyond(objects withHistory, head, trunk object.ID) ([]object.ID, error) {
	if kind, _, err := objects.Stat(head); object.IsMissing(err) || err == nil && kind != object.KindCommit {
		return nil, nil
	}
	return objects.History().Range(head, trunk)
}
