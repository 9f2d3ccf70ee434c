package queue

import (
	"context"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxBatch bounds the Places that land in one transaction.
const maxBatch = 1000

// merged is an entry of the queue, merged onto the entries ahead of it.
type merged struct {
	place        places.Place
	onto         object.ID
	commit, tree object.ID
	commits      []object.ID // the Place's own
	rewrites     bool        // it lands copies of them, as a squash or a rebase does
	endsBatch    bool
	refusal      error // why it cannot land on onto; then it has no commit
}

// sameWork reports whether two states of a Place would land as the same commit. Comments and checks make no difference.
func sameWork(x, y places.Place) bool {
	return x.Tip() == y.Tip() || (x.Head == y.Head && x.Title == y.Title && x.Description == y.Description && x.Task == y.Task &&
		x.Owner == y.Owner && x.Draft == y.Draft && reflect.DeepEqual(x.Queued, y.Queued) && reflect.DeepEqual(x.Reviews, y.Reviews))
}

// build merges each entry onto the one before, and keeps the merges that still hold.
//
// An entry that cannot land behind others is passed over, since the cause may be one of those, which may yet leave.
// build stops at an entry that cannot land on the target itself, and returns it.
func (l *lane) build(ctx context.Context, at *refs.Snapshot, entries []places.Place) (refused *merged, err error) {
	earlier := l.merges
	l.merges, l.batch = make(map[string]*merged, len(entries)), nil
	for _, p := range entries {
		if m := earlier[p.ID]; m != nil && sameWork(m.place, p) {
			m.place, l.merges[p.ID] = p, m
		}
	}
	tip, taken := l.tip, overlaps{tasks: map[string]bool{}, rewritten: map[object.ID]bool{}}
	for _, p := range entries {
		m := l.merges[p.ID]
		if m == nil || m.onto != tip || (m.refusal != nil && tip == l.tip) {
			if m, err = l.merge(ctx, at, p, tip); err != nil {
				return nil, err
			}
			l.merges[p.ID] = m
		}
		if m.refusal != nil && tip == l.tip {
			return m, nil
		}
		if m.refusal != nil || !taken.add(m) {
			continue
		}
		l.batch, tip = append(l.batch, m), m.commit
		if m.endsBatch || len(l.batch) == maxBatch {
			break
		}
	}
	return nil, nil
}

// merge fails only if the trouble will pass. Any other failure is the entry's refusal, so that it cannot stall the queue.
func (l *lane) merge(ctx context.Context, at *refs.Snapshot, p places.Place, onto object.ID) (*merged, error) {
	m := &merged{place: p, onto: onto}
	err := l.prepare(ctx, at, m)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if disk.Trouble(err) {
		return nil, err
	}
	m.refusal = err
	return m, nil
}

func (l *lane) prepare(ctx context.Context, at *refs.Snapshot, m *merged) error {
	r, err := l.rehearse(ctx, at, m)
	if err != nil {
		return err
	}
	m.commit, m.tree = r.commit, r.tree
	if m.commits, err = l.objects.History().Range(m.place.Head, m.onto); err != nil {
		return err
	}
	commit, err := object.ReadCommit(l.objects, m.commit)
	if err != nil {
		return err
	}
	m.rewrites = !slices.Contains(commit.Parents, m.place.Head)
	m.endsBatch, err = l.endsBatch(ctx, m)
	return err
}

func (l *lane) endsBatch(ctx context.Context, m *merged) (bool, error) {
	changes, err := change.Between(m.onto, m.commit).Changes(ctx, l.objects)
	return slices.ContainsFunc(changes, func(c object.Change) bool { return governsLanding(c.Path) }), err
}

// rehearse asks every guard about an entry, apart from its checks. It makes the entry's commit unless m has it already.
func (l *lane) rehearse(ctx context.Context, at *refs.Snapshot, m *merged) (*rehearsal, error) {
	d, err := l.queue.decisionOf(ctx, m.place.Queued)
	if err != nil {
		return nil, err
	}
	r := l.queue.newRehearsal(at, l.objects, m.place, d)
	r.onto, r.commit, r.tree = m.onto, m.commit, m.tree
	if err := r.askGuards(ctx); err != nil {
		return nil, err
	}
	return r, r.refusal()
}

// governsLanding reports whether a file decides how later Places are merged, checked or approved.
func governsLanding(file string) bool {
	return strings.HasPrefix(file, ".bailey/") || policy.IsCodeOwners(file) || path.Base(file) == ".gitattributes"
}

// overlaps finds the entries whose guards need the record of another entry's landing, and so cannot share its transaction.
type overlaps struct {
	tasks     map[string]bool
	rewritten map[object.ID]bool // commits that land by a squash or a rebase
}

// add reports whether an entry can join those that were added before.
func (o overlaps) add(m *merged) bool {
	p := m.place
	if o.tasks[p.Task] || slices.ContainsFunc(m.commits, func(id object.ID) bool { return o.rewritten[id] }) {
		return false
	}
	if p.Task != "" {
		o.tasks[p.Task] = true
	}
	if m.rewrites {
		for _, id := range m.commits {
			o.rewritten[id] = true
		}
	}
	return true
}
