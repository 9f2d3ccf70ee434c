package graph

import (
	"time"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/object"
)

// Queue is a list of jobs. Its jobs are done only once the queues before it are empty.
type Queue int

// Records, which are episodes, Places, tasks and runs, never wait for the trunk's files and commits.
const (
	Records Queue = iota
	Code
)

// Job is where a piece of work stands in the queue.
type Job struct {
	Queue Queue
	After int // the last ledger entry that is complete without it
	Size  int // in things to index, as far as is known
}

// Enqueue adds a job, whose work is stored as JSON.
func (g *Graph) Enqueue(j Job, work any) {
	g.exec("INSERT INTO jobs (lane, after, size, json) VALUES (?, ?, ?, ?)", j.Queue, j.After, j.Size, g.encode(work))
}

// Dequeue removes the first job of the queues up to last, and decodes its work.
func (g *Graph) Dequeue(last Queue, work any) (Job, bool) {
	var data string
	j, ok := first(rows(g, func(j *Job) []any { return []any{&j.Queue, &j.After, &j.Size, &data} },
		"DELETE FROM jobs WHERE id = (SELECT id FROM jobs WHERE lane <= ? ORDER BY lane, after, id LIMIT 1) RETURNING lane, after, size, json", last))
	if ok {
		g.decode(data, work)
	}
	return j, ok && g.err == nil
}

// Indexed is the last ledger entry that is complete in the queues up to last.
func (g *Graph) Indexed(last Queue) int {
	indexed := g.Planned
	for queue := Records; queue <= last; queue++ {
		indexed = min(indexed, value[int](g, "SELECT coalesce(min(after), ?) FROM jobs WHERE lane = ?", indexed, queue))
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

// PlaceState is what the index knows of a Place's review.
type PlaceState struct {
	Name       string
	State      places.State
	By, Reason string
	Time       time.Time
	Asked      time.Time // when a promotion was asked for, if it had to queue
	Decision   *places.Decision
	Commit     object.ID `json:",omitzero"`  // that promoted it
	Target     string    `json:",omitempty"` // as in [places.Place]
	Reverted   bool      // its promotion has been undone
}

// SetPlaceState stores one, by the Place's ID.
func (g *Graph) SetPlaceState(place string, v PlaceState) {
	g.exec("REPLACE INTO verdicts VALUES (?, ?)", place, g.encode(v))
}

// PlaceState is zero for a Place that has not been indexed.
func (g *Graph) PlaceState(place string) (v PlaceState) {
	if place != "" {
		g.decode(value[string](g, "SELECT coalesce((SELECT json FROM verdicts WHERE place = ?), '{}')", place), &v)
	}
	return v
}
