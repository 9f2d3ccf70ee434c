package queue

import (
	"context"
	"errors"
	"slices"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// forecast is the trees that later batches should have, once the upper parts of stacks have joined them.
//
// None of its merges lands. A part joins a batch only after its rebase, and is then merged and judged like any entry.
// If that gives a tree that was foreseen, its checks are under way or done. So a wrong guess costs only a slot.
type forecast struct {
	merges map[string]*merged // by Place ID
	trees  []object.ID        // that are being checked
}

// lookAhead spends the spare slots on a prefix with the parts that wait for it, then with those that wait for these, and so on.
func (l *lane) lookAhead(ctx context.Context, at *refs.Snapshot, rules *places.Policy, stacked []places.Place) {
	earlier := l.ahead.merges
	l.ahead = forecast{merges: map[string]*merged{}}
	line, spare := l.footing(rules, stacked)
	for level := line; len(l.ahead.trees) < spare; {
		beneath, length := map[string]bool{}, len(line)
		for _, m := range level {
			beneath[m.place.ID] = true
		}
		for _, p := range stacked {
			last := line[len(line)-1]
			if !beneath[p.Parent] || last.endsBatch {
				continue
			}
			m := earlier[p.ID]
			if m == nil || m.onto != last.commit || m.place.Head != p.Head {
				m = &merged{place: p, onto: last.commit}
				m.refusal = l.foresee(ctx, m) // which the part meets again in its turn
			}
			if l.ahead.merges[p.ID] = m; m.refusal == nil {
				line = append(line, m)
			}
		}
		if level = line[length:]; len(level) == 0 {
			break
		}
		tree := line[len(line)-1].tree
		if l.ahead.trees = append(l.ahead.trees, tree); l.attempts[tree] == nil {
			l.attempts[tree] = l.check(ctx, l.candidate(at, line))
		}
	}
	l.cancelUnwanted(rules)
}

// footing returns the shortest prefix that is being checked and holds the bottom of each stack, so that later entries
// do not disturb the forecast. spare counts the slots that no prefix uses. It is zero if there is nothing to foresee.
func (l *lane) footing(rules *places.Policy, stacked []places.Place) (prefix []*merged, spare int) {
	if len(stacked) == 0 || hasReporter(rules) { // a report counts only for its commit, which the rebase has yet to make
		return nil, 0
	}
	awaited := map[string]bool{}
	for _, p := range stacked {
		awaited[p.Parent] = true
	}
	spare = l.queue.config.Checks.Slots()
	for i, m := range l.batch {
		if awaited[m.place.ID] {
			prefix = nil
		}
		switch l.attemptOn(rules, i+1).outcome() {
		case failed:
			return nil, 0
		case running, passed:
			if spare--; prefix == nil {
				prefix = slices.Clip(l.batch[:i+1])
			}
		case unknown:
		}
	}
	if prefix == nil {
		return nil, 0
	}
	return prefix, spare
}

// foresee merges a part's own change, as its rebase will.
func (l *lane) foresee(ctx context.Context, m *merged) error {
	p := m.place
	tree, conflicts, err := change.Between(p.Base, p.Head).Pick(ctx, l.objects, m.onto, l.tip)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return errors.New("it conflicts with what is ahead of it")
	}
	m.tree = tree
	m.commit, err = l.objects.PutCommit(l.queue.config.Forge, object.Commit{Tree: tree, Parents: []object.ID{m.onto, p.Head}, Message: "Promote " + p.Name + ": " + p.Title + "\n"})
	if err != nil {
		return err
	}
	m.endsBatch, err = l.endsBatch(ctx, m)
	return err
}
