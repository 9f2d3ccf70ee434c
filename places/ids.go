package places

import "maps"

// keepNamesApart stops a peer's Place from answering to another's name. A command takes a word for an ID first,
// and a peer chooses the IDs of its Places: so one that is a name here is replaced. That none becomes a name later is for checkUpdates.
func (b *Book) keepNamesApart(m *move) error {
	m.ids = maps.Clone(m.ids)
	for ref, id := range m.ids {
		if _, p, err := b.index.Find(id); err != nil {
			return err
		} else if p != nil && p.ID != id {
			delete(m.ids, ref)
		}
	}
	return nil
}
