// Package merge makes the commit that would land a Place on its target.
// It refuses a merge whose result would differ from what the Place's diff shows.
package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// merging is one merge of a Place into a tip of its target, as the change from one base.
type merging struct {
	places.Place
	branch   string
	tip      object.ID
	objects  *refs.Quarantine
	commits  []object.ID // that the target lacks
	squashed []object.ID // the tips of those that it has had in squashes, parents first
	base     object.ID
	tree     object.ID // the result
}

// mergeTrees finds the resulting tree, or says why none would match the Place's diff.
func mergeTrees(ctx context.Context, s *places.Store, at *refs.Snapshot, objects *refs.Quarantine, tip object.ID, p places.Place) (m *merging, err error) {
	m = &merging{Place: p, branch: p.Branch(at), tip: tip, objects: objects}
	if p.Stacked() {
		return m, m.mergeStack(ctx, s)
	}
	history := objects.History()
	if m.commits, err = history.Range(p.Head, tip); err != nil {
		return nil, err
	}
	if len(m.commits) == 0 {
		return nil, fault.New(fault.Conflict, "there is nothing to promote: %s already has every commit of %s", m.branch, p.Name).
			Hint("push a change to it, or close it with `place discard {repo} %s`", p.Name)
	}
	squashed, err := s.SquashedAmong(history, tip, p.Head, m.commits)
	if err != nil {
		return nil, err
	}
	if squashed[p.Head] {
		return nil, fault.New(fault.Conflict, "there is nothing to promote: every commit of %s has landed in a squash", p.Name).
			Hint("close it with `place discard {repo} %s`; if that squash was reverted, revert the revert in a new Place", p.Name)
	}
	if m.squashed, err = tipsAmong(objects, m.commits, squashed); err != nil {
		return nil, err
	}
	if m.base, err = history.MergeBase(p.Head, tip); err != nil {
		return nil, err
	}
	var conflicts []string
	if m.tree, conflicts, err = change.Between(m.base, p.Head).Pick(ctx, objects, tip, tip); err != nil {
		return nil, err
	}
	if len(conflicts) > 0 {
		return nil, m.conflict(conflicts)
	}
	for _, check := range []func(context.Context) error{m.checkOneBase, m.checkSquashed, m.checkCopied} {
		if err := check(ctx); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// mergeStack finds the tree that the branch would have once each part of a stack, up to this one, had landed.
func (m *merging) mergeStack(ctx context.Context, s *places.Store) error {
	parts, err := s.Stack(m.Place)
	if err != nil {
		return err
	}
	history, onto := m.objects.History(), m.tip
	for _, part := range parts {
		if m.base, err = part.BaseOn(history, m.tip); err != nil {
			return err
		}
		var conflicts []string
		if m.tree, conflicts, err = change.Between(m.base, part.Head).Pick(ctx, m.objects, onto, m.tip); err != nil {
			return err
		}
		if len(conflicts) > 0 {
			return fault.New(fault.Conflict, "%s conflicts with what is beneath it in its stack on %s, in:\n%s", part.Name, m.branch, change.ListPaths(conflicts)).
				Hint("%s must rebase its own commits, those after %s, onto origin/%s, and push again with --force", part.Owner, m.base.Short(), cmp.Or(part.ParentName, m.branch))
		}
		onto = change.StandIn(m.objects, m.tree, onto)
	}
	if m.commits, err = history.Range(m.Head, m.base, m.tip); err != nil {
		return err
	}
	if len(m.commits) == 0 {
		return fault.New(fault.Conflict, "there is nothing to promote: %s already has every commit of %s", m.ParentName, m.Name).
			Hint("push a change to it, or close it with `place discard {repo} %s`", m.Name)
	}
	return nil
}

// tipsAmong lists the chosen commits that are no parent of another chosen one.
func tipsAmong(src object.Source, commits []object.ID, chosen map[object.ID]bool) (tips []object.ID, err error) {
	for _, id := range commits {
		if !chosen[id] {
			continue
		}
		commit, err := object.ReadCommit(src, id)
		if err != nil {
			return nil, err
		}
		tips = append(slices.DeleteFunc(tips, func(tip object.ID) bool { return slices.Contains(commit.Parents, tip) }), id)
	}
	return tips, nil
}

func (m *merging) conflict(paths []string) error {
	conflict := fault.New(fault.Conflict, "%s conflicts with %s in:\n%s", m.Name, m.branch, change.ListPaths(paths))
	switch {
	case len(m.squashed) > 0:
		return conflict.Hint("it builds on what has landed in a squash, so %s", m.rebaseHint())
	case m.base.IsZero():
		return conflict.Hint("they share no history, so %s must run `%s`, resolve the conflicts, and push again", m.Owner, PullUnrelated(m.branch))
	}
	return conflict.Hint("%s must merge or rebase onto %s, and push again", m.Owner, m.branch)
}

// checkOneBase refuses a Place that has several merge bases with the target, if it matters which is taken.
// The diff from just one could bring back what the target has removed, or hide what the Place removes.
func (m *merging) checkOneBase(ctx context.Context) error {
	sinceBase, err := m.objects.History().Range(m.Head, m.base)
	if err != nil || len(sinceBase) == len(m.commits) {
		return err
	}
	tree, conflicts, err := m.objects.Merge(ctx, m.tip, m.Head, m.tip)
	if err != nil || (tree == m.tree && len(conflicts) == 0) {
		return err
	}
	return fault.New(fault.Conflict, "%s has several merge bases with %s, and its diff is not what a merge would change", m.Name, m.branch).
		Hint("%s must merge %s, and push again", m.Owner, m.branch)
}

// checkSquashed refuses a Place that builds on one which has been squashed, if git would ignore what it reverts of that one.
func (m *merging) checkSquashed(ctx context.Context) error {
	if len(m.squashed) == 0 {
		return nil
	}
	target, err := object.TreeOf(m.objects, m.tip)
	if err != nil {
		return err
	}
	tree, conflicts, err := m.objects.Merge(ctx, change.StandIn(m.objects, target, append(slices.Clone(m.squashed), m.base)...), m.Head, m.tip)
	if err != nil || (tree == m.tree && len(conflicts) == 0) {
		return err
	}
	return fault.New(fault.Conflict, "%s builds on commit %s, which has landed in a squash, and a merge would not apply just what it changes after that", m.Name, m.lastSquashed().Short()).
		Hint("%s", m.rebaseHint())
}

// checkCopied does the same for a squash or a cherry-pick that was made elsewhere, and so left no record.
// The sign is a file that the target has just as one of the Place's commits left it, and that would not end as the Place has it.
func (m *merging) checkCopied(ctx context.Context) error {
	if len(m.commits) == 1 || m.base == m.tip {
		return nil
	}
	target, head, err := change.Between(m.tip, m.Head).Trees(m.objects)
	if err != nil {
		return err
	}
	differ := &object.Differ{Source: m.objects}
	changes, err := differ.Changes(ctx, m.tree, head)
	if err != nil {
		return err
	}
	differs := map[string]bool{}
	for _, c := range changes {
		differs[c.Path] = true
	}
	for c, err := range change.OfCommits(ctx, differ, m.commits) {
		if err != nil {
			return err
		}
		if !differs[c.Path] {
			continue
		}
		onTarget, err := object.Lookup(m.objects, target, c.Path)
		if err != nil {
			return err
		}
		if onTarget == c.To {
			return fault.New(fault.Conflict, "%s has %q as an earlier commit of %s left it, and a merge would not apply just what the Place changes after that", m.branch, jailer.Mask(c.Path), m.Name).
				Hint("%s must run `git fetch && git rebase origin/%s`, and push again with --force", m.Owner, m.branch)
		}
	}
	return nil
}

func (m *merging) lastSquashed() object.ID { return m.squashed[len(m.squashed)-1] }

// rebaseHint offers no merge, which would drop in the owner's clone what the Place reverts.
func (m *merging) rebaseHint() string {
	return fmt.Sprintf("%s must run `git fetch && git rebase --onto origin/%s %s`, and push again with --force; if that squash was reverted, revert the revert too",
		m.Owner, m.branch, m.lastSquashed().Short())
}

// PullUnrelated is the command that merges a branch that a plain `git merge` refuses.
func PullUnrelated(branch string) string {
	return "git pull --no-rebase --allow-unrelated-histories origin " + branch
}
