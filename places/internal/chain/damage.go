package chain

import (
	"maps"
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// damagedState is the state of a chain whose tip cannot be read. It is in no list, and the file remembers it for the next start.
const damagedState = "damaged"

// retryDamaged reloads the chains that can be read again, as when a file has been put back from a backup.
func (x *Index[T]) retryDamaged() error {
	for _, id := range slices.Collect(maps.Keys(x.damaged)) {
		if err := x.reload(x.at, id); err != nil {
			return err
		}
	}
	return nil
}

// damageNamed returns the damage of a chain that may be the open one of a name, and otherwise nil.
func (x *Index[T]) damageNamed(name string) error {
	if len(x.damaged) == 0 || x.byName[name] != nil || x.at.Get(refs.Heads+name).IsZero() {
		return nil
	}
	for _, d := range x.damaged {
		if slices.Contains(d.Branches, name) {
			return d
		}
	}
	return nil
}

// damageSharing returns the damage of a chain that has had one of these commits, and otherwise nil.
// Nobody can tell what was decided about them.
func (x *Index[T]) damageSharing(commits []object.ID) error {
	for _, d := range x.damaged {
		for _, head := range d.Heads {
			own, err := x.repo.History().Range(head, x.at.TrunkTip())
			if object.IsMissing(err) {
				continue // a purge has rewritten it
			}
			if err != nil {
				return err
			}
			if slices.ContainsFunc(own, func(id object.ID) bool { return slices.Contains(commits, id) }) {
				return d
			}
		}
	}
	return nil
}
