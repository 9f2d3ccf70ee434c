package graph

import (
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs/object"
)

// Trust is how far review has got with an episode. A greater one is more trusted.
type Trust int

// The levels of trust.
const (
	TrustDiscarded Trust = iota + 1
	TrustProposed
	TrustPromoted
)

func (t Trust) String() string { return [...]string{"", "discarded", "proposed", "promoted"}[t] }

// Row is what ranks and selects an episode. Its text stays in git.
type Row struct {
	Key        Key
	ID         string
	Record     object.ID
	Kind       record.Kind
	Place, Run string
	Thread     string // a run's notes form one too
	Turn       int
	Supersedes string // once that one is forgotten, what it superseded if it was promoted
	Trust      Trust
	AcceptedBy string // the maintainer who wrote or accepted it
	Outdated   bool   // it is the record of a discard, and its Place has been restored since

	SupersededBy string // only read
}

// Replaced reports whether something later counts in the episode's place.
func (r Row) Replaced() bool { return r.SupersededBy != "" || r.Outdated }

// An episode supersedes only those that are trusted no more than itself, and a discarded one none.
// Only a promoted one supersedes the record of a discard, which holds a reviewer's reason. That of its Place's promotion does so unasked.
const selectEpisodes = `SELECT key, id, record, kind, place, run, thread, turn, supersedes, trust, accepted_by, outdated, coalesce(
	(SELECT s.id FROM episodes s WHERE s.supersedes = e.id AND s.supersedes != '' AND s.trust >= iif(e.kind = 'discard', 3, max(e.trust, 2))
		ORDER BY s.trust DESC, s.key DESC LIMIT 1),
	iif(e.kind = 'discard', (SELECT p.id FROM episodes p INDEXED BY promotion_of_place WHERE p.place = e.place AND p.kind = 'promotion' AND p.trust = 3), NULL),
	'') FROM episodes e `

func (g *Graph) episodes(where string, args ...any) []Row {
	return rows(g, func(r *Row) []any {
		return []any{&r.Key, &r.ID, (*hash)(&r.Record), (*string)(&r.Kind), &r.Place, &r.Run, &r.Thread, &r.Turn, &r.Supersedes,
			(*int)(&r.Trust), &r.AcceptedBy, &r.Outdated, &r.SupersededBy}
	}, selectEpisodes+where, args...)
}

// AddEpisode gives a row its key, and its turn in its thread.
func (g *Graph) AddEpisode(r *Row) {
	g.Episodes++
	r.Key = Key(Episode)<<keyBits | Key(g.Episodes)
	if r.Supersedes != "" { // a peer's episode can arrive after the one that it replaces was forgotten
		r.Supersedes = value[string](g, "SELECT id FROM episodes WHERE id = ?", r.Supersedes)
	}
	if r.Thread != "" {
		r.Turn = 1 + value[int](g, "SELECT turn FROM episodes WHERE thread = ? AND thread != '' ORDER BY turn DESC LIMIT 1", r.Thread)
	}
	g.exec("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		r.Key, r.ID, r.Record[:], r.Kind, r.Place, r.Run, r.Thread, r.Turn, r.Supersedes, r.Trust, r.AcceptedBy, r.Outdated)
}

// SetTrust stores a row's Trust, AcceptedBy and Outdated.
func (g *Graph) SetTrust(r Row) {
	g.exec("UPDATE episodes SET trust = ?, accepted_by = ?, outdated = ? WHERE key = ?", r.Trust, r.AcceptedBy, r.Outdated, r.Key)
}

// Forget removes an episode and its edges, and keeps only its ID. Its successors then supersede older, if that is not empty.
func (g *Graph) Forget(id, older string) {
	if key := value[Key](g, "DELETE FROM episodes WHERE id = ? RETURNING key", id); key != 0 {
		g.unlink(key)
	}
	g.exec("UPDATE episodes SET supersedes = ? WHERE supersedes = ? AND supersedes != ''", older, id)
	g.exec("INSERT OR IGNORE INTO forgotten VALUES (?)", id)
	g.Pending.Remove(id)
}

// Written reports whether an episode exists, or did.
func (g *Graph) Written(id string) bool {
	return value[bool](g, "SELECT EXISTS (SELECT 1 FROM episodes WHERE id = ?1) OR EXISTS (SELECT 1 FROM forgotten WHERE id = ?1)", id)
}

// Episode looks one up by its ID.
func (g *Graph) Episode(id string) (Row, bool) { return first(g.episodes("WHERE id = ?", id)) }

// EpisodesAt looks some up by their keys, and lists them newest first.
func (g *Graph) EpisodesAt(keys ...Key) []Row {
	return g.episodes("WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key DESC", g.encode(append([]Key{}, keys...)))
}

// Turn looks one up by its position in a thread.
func (g *Graph) Turn(thread string, turn int) (Row, bool) {
	return first(g.episodes("WHERE thread = ? AND thread != '' AND turn = ?", thread, turn))
}

// Selection picks episodes. What is zero does not restrict it.
type Selection struct {
	Place, Run, Thread string
	Kind               record.Kind
	Trust              Trust
	Citing             []Key // any of these files
	Before             Key
	Limit, Offset      int
}

// Select lists episodes, newest first.
func (g *Graph) Select(s Selection) []Row {
	where, args := "WHERE true", []any{}
	and := func(given bool, condition string, arg any) {
		if given {
			where, args = where+" AND "+condition, append(args, arg)
		}
	}
	// SQLite uses a partial index only if the query repeats its condition, and none for a column behind a plus.
	wide := ""
	if s.Place+s.Run+s.Thread != "" || s.Citing != nil {
		wide = "+"
	}
	and(s.Place != "", "place = ? AND place != ''", s.Place)
	and(s.Run != "", "run = ? AND run != ''", s.Run)
	and(s.Thread != "", "thread = ? AND thread != ''", s.Thread)
	and(s.Kind == record.Note, "+kind = ?", s.Kind)
	and(s.Kind != record.Note && s.Kind != "", wide+"kind = ? AND kind != 'note'", s.Kind)
	and(s.Trust != 0, wide+"trust = ?", s.Trust)
	and(s.Before != 0, "key < ?", s.Before)
	if s.Citing != nil {
		where += " AND key IN (SELECT other FROM edges WHERE type = ? AND node IN (SELECT value FROM json_each(?)))"
		args = append(args, -Cites, g.encode(s.Citing))
	}
	order := " ORDER BY key DESC"
	if s.Thread != "" {
		order = " ORDER BY turn DESC"
	}
	return g.episodes(where+order+" LIMIT ? OFFSET ?", append(args, s.Limit, s.Offset)...)
}
