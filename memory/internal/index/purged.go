package index

import "github.com/bailey-forge/bailey/refs/object"

// surviving drops the moves whose commits a purge has erased, and joins up the rest.
func (x *Index) surviving(moves []move) (kept []move) {
	tip := x.Trunk
	for _, m := range moves {
		if _, _, err := x.Objects.Stat(m.New); !object.IsMissing(err) {
			m.Old, tip = tip, m.New
			kept = append(kept, m)
		}
	}
	return kept
}
