package graph

import (
	"time"

	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/object"
)

// Lane is a queue of jobs. A lane is worked only once those before it are empty.
type Lane int

// Records, which are episodes, Places, tasks and runs, never wait for the trunk's files and commits.
const (
	Records Lane = iota
	Code
)

// Job is where a piece of work stands in the queue.
type Job struct {
	Lane  Lane
	After int // the last ledger entry that is complete without it
	Size  int // in things to index, as far as is known
}

// Enqueue adds a job, whose work is stored as JSON.
func (g *Graph) Enqueue(j Job, work any) {
	g.exec("INSERT INTO jobs (lane, after, size, json) VALUES (?, ?, ?, ?)", j.Lane, j.After, j.Size, g.encode(work))
}

// Dequeue removes the first job of the lanes up to last, and decodes its work.
func (g *Graph) Dequeue(last Lane, work any) (Job, bool) {
	var data string
	j, ok := first(rows(g, func(j *Job) []any { return []any{&j.Lane, &j.After, &j.Size, &data} },
		"DELETE FROM jobs WHERE id = (SELECT id FROM jobs WHERE lane <= ? ORDER BY lane, after, id LIMIT 1) RETURNING lane, after, size, json", last))
	if ok {
		g.decode(data, work)
	}
	return j, ok && g.err == nil
}

// Indexed is the last ledger entry that is complete in the lanes up to last.
func (g *Graph) Indexed(last Lane) int {
	indexed := g.Planned
	for lane := Records; lane <= last; lane++ {
		indexed = min(indexed, value[int](g, "SELECT coalesce(min(after), ?) FROM jobs WHERE lane = ?", indexed, lane))
	}
	return indexed
}

// Backlog is the size of all jobs.
func (g *Graph) Backlog() int { return value[int](g, "SELECT coalesce(sum(size), 0) FROM jobs") }

// Advance records how far a chain is planned, and returns how far it was.
func (g *Graph) Advance(ref string, tip object.ID) object.ID {
	old := value[hash](g, "SELECT tip FROM chains WHERE ref = ?", ref)
	g.exec("REPLACE INTO chains VALUES (?, ?)", ref, tip[:])
	return object.ID(old)
}

// Verdict is how a Place stands.
type Verdict struct {
	Name       string
	State      places.State
	By, Reason string
	Time       time.Time
	Asked      time.Time // when a promotion was asked for, if it had to queue
	Decision   *places.Decision
}

// SetVerdict stores one, by the Place's ID.
func (g *Graph) SetVerdict(place string, v Verdict) {
	g.exec("REPLACE INTO verdicts VALUES (?, ?)", place, g.encode(v))
}

// Verdict is zero for a Place that has not been indexed.
func (g *Graph) Verdict(place string) (v Verdict) {
	if place != "" {
		g.decode(value[string](g, "SELECT coalesce((SELECT json FROM verdicts WHERE place = ?), '{}')", place), &v)
	}
	return v
}

// Owe notes an episode that the forge must write, unless it has.
func (g *Graph) Owe(r record.Record) {
	if !g.Written(r.ID) {
		g.exec("REPLACE INTO owed VALUES (?, ?, ?)", r.ID, r.Time.UnixNano(), g.encode(r))
	}
}

// Settle notes that an episode has been written.
func (g *Graph) Settle(id string) { g.exec("DELETE FROM owed WHERE id = ?", id) }

// Owes reports whether the forge has an episode to write.
func (g *Graph) Owes() bool { return value[bool](g, "SELECT EXISTS (SELECT 1 FROM owed)") }

// Owed lists the oldest of those.
func (g *Graph) Owed(limit int) []record.Record {
	stored := rows(g, column[string], "SELECT json FROM owed ORDER BY time, id LIMIT ?", limit)
	owed := make([]record.Record, len(stored))
	for i, data := range stored {
		g.decode(data, &owed[i])
	}
	return owed
}
