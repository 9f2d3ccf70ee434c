package places

import (
	"cmp"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// targetsOf finds the target of each branch that a request moves, by its ref.
func targetsOf(s *Store, at *refs.Snapshot, m *pushRequest, current map[string]Place) (map[string]target, error) {
	targets, rules := map[string]target{}, s.PolicyAt(at)
	for _, u := range m.Updates {
		branch, isBranch := strings.CutPrefix(u.Ref, refs.Heads)
		if !isBranch || u.New.IsZero() {
			continue
		}
		p := current[u.Ref]
		var t target
		var err error
		switch {
		case m.rebased != nil:
			t = m.rebased.target
		case m.restoring != nil:
			t, err = targetOf(s, at, m.restoring)
		case branch == at.Trunk() || rules.Protects(branch): // which is always judged against the trunk
			t = target{tip: at.TrunkTip()}
		case m.Target != "":
			t, err = findTarget(s, at, m.Target, branch)
		default:
			t, err = targetOf(s, at, &p)
		}
		if err != nil {
			return nil, err
		}
		for _, other := range m.Updates { // one push can revise several parts of a stack
			if t.parent != nil && t.parent.State == Open && other.Ref == refs.Heads+t.parent.Name && !other.New.IsZero() {
				t.parent.Head = other.New
			}
		}
		targets[u.Ref] = t
	}
	return targets, nil
}

// HeldTarget returns the tip of the target that a ref of a held push would have.
// If that target has gone, the push cannot be promoted, and the trunk stands in so that it can still be read.
func (s *Store) HeldTarget(held jailer.Record, u refs.Update) (tip object.ID, err error) {
	at, open, err := s.OpenNamed(strings.TrimPrefix(u.Ref, refs.Heads))
	if err != nil {
		return tip, err
	}
	current := map[string]Place{}
	if open != nil {
		current[u.Ref] = *open
	}
	targets, err := targetsOf(s, at, &pushRequest{Push: Push{Updates: []refs.Update{u}, PlaceOptions: held.Options}}, current)
	if err != nil && fault.KindOf(err) == fault.Internal {
		return tip, err
	}
	return cmp.Or(targets[u.Ref].head(), at.TrunkTip()), nil
}
