package graph

import "github.com/bailey-forge/bailey/memory/internal/record"

// Pending holds the episodes that the forge has yet to write about runs, promotions, discards and reviews.
type Pending struct{ g *Graph }

// Add does nothing if the episode has been written.
func (p Pending) Add(r record.Record) {
	if !p.g.Written(r.ID) {
		p.g.exec("REPLACE INTO owed VALUES (?, ?, ?)", r.ID, r.Time.UnixNano(), p.g.encode(r))
	}
}

// Remove is for an episode that has been written.
func (p Pending) Remove(id string) { p.g.exec("DELETE FROM owed WHERE id = ?", id) }

// Has reports whether an episode waits to be written.
func (p Pending) Has(id string) bool {
	return value[bool](p.g, "SELECT EXISTS (SELECT 1 FROM owed WHERE id = ?)", id)
}

// Any reports whether the forge has an episode to write.
func (p Pending) Any() bool { return value[bool](p.g, "SELECT EXISTS (SELECT 1 FROM owed)") }

// Oldest lists up to limit of them.
func (p Pending) Oldest(limit int) []record.Record {
	stored := rows(p.g, column[string], "SELECT json FROM owed ORDER BY time, id LIMIT ?", limit)
	records := make([]record.Record, len(stored))
	for i, data := range stored {
		p.g.decode(data, &records[i])
	}
	return records
}
