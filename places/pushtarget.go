package places

import (
	"strings"

	"github.com/bailey-forge/bailey/refs"
)

// targetsOf finds the target of each branch that a request moves, by its ref.
func (s *Store) targetsOf(at *refs.Snapshot, m *pushRequest, current map[string]Place) (map[string]target, error) {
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
			t, err = s.targetOf(at, m.restoring)
		case branch == at.Trunk() || rules.Protects(branch): // which is always judged against the trunk
			t = target{tip: at.TrunkTip()}
		case m.Target != "":
			t, err = s.findTarget(at, m.Target, branch)
		default:
			t, err = s.targetOf(at, &p)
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
