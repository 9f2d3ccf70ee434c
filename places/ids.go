package places

import (
	"maps"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// keepNamesApart stops a peer's Place from answering to another's name. A command takes a word for an ID first,
// and a peer chooses the IDs of its Places: so one that is a name here is replaced, and none becomes a name later.
func (b *Book) keepNamesApart(m *move) error {
	m.ids = maps.Clone(m.ids)
	for ref, id := range m.ids {
		if _, p, err := b.index.Find(id); err != nil {
			return err
		} else if p != nil && p.ID != id {
			delete(m.ids, ref)
		}
	}
	for _, u := range m.Updates {
		name, isBranch := strings.CutPrefix(u.Ref, refs.Heads)
		if !isBranch || !u.Old.IsZero() || b.repo.Snapshot().Get(refPrefix+name).IsZero() {
			continue
		}
		if p, err := b.Find(name); err != nil {
			return err
		} else if p.Remote() {
			return fault.New(fault.Conflict, "the name %s is already in use, as the ID of the Place %s", name, p.Name).Hint("choose another name")
		}
	}
	return nil
}
