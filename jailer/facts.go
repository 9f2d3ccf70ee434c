package jailer

import (
	"context"
	"maps"
	"slices"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs/object"
)

// factsOf measures a branch's whole change from the trunk, so that splitting it over several pushes
// gains nothing. What a maintainer has let through is left out.
func (t *trial) factsOf(ctx context.Context, w *work, covered *cover, edits []edit) (policy.Facts, error) {
	var facts policy.Facts
	for _, id := range w.carried {
		if !covered.commits[id] {
			facts.Commits++
		}
	}
	paths := map[string]bool{}
	for _, e := range edits {
		paths[e.Path] = true
	}
	measured := w.net
	if !w.isBranch() {
		measured = w.edits()
	}
	reached := maps.Clone(covered.reached)
	if w.settled {
		for _, e := range w.before {
			reached[transition{path: e.Path, from: e.From[0]}] = e.To
		}
	}
	changed := map[string]bool{}
	for _, e := range measured {
		from := e.From[0]
		if released, ok := reached[transition{path: e.Path, from: from}]; ok {
			from = released
		}
		if from == e.To || covered.covers(e) {
			continue
		}
		paths[e.Path], changed[e.Path] = true, true
		if e.twin != "" {
			continue
		}
		lines, err := t.countLines(ctx, from, e.To)
		if err != nil {
			return facts, err
		}
		facts.LinesAdded += lines.Added
		facts.LinesDeleted += lines.Deleted
	}
	facts.Paths, facts.FilesChanged = slices.Sorted(maps.Keys(paths)), len(changed)
	return facts, nil
}

// countLines remembers its answers, since each rule with a condition asks the same.
func (t *trial) countLines(ctx context.Context, from, to object.Node) (object.LineCount, error) {
	key := transition{from: from, to: to}
	if lines, ok := t.lines[key]; ok {
		return lines, nil
	}
	if size, err := t.sizeOf(to); err != nil || size > t.policy.MaxFileSize {
		return object.LineCount{}, err // refused anyway
	}
	lines, err := object.CountLines(ctx, t.Objects, from, to)
	t.lines[key] = lines
	return lines, err
}
