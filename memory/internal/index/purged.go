package index

import "github.com/bailey-forge/bailey/refs/object"

// withoutPurged drops the moves whose commits a purge has erased, and joins up the rest.
func (x *Index) withoutPurged(moves []move) (kept []move) {
	tip := x.Graph.Trunk
	for _, m := range moves {
		if _, _, err := x.Objects.Stat(m.New); !object.IsMissing(err) {
			m.Old, tip = tip, m.New
			kept = append(kept, m)
		}
	}
	return kept
}
