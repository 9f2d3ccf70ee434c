package graph

import "time"

// Relation is the type of an edge. Its negative is the same edge, seen from the other end.
type Relation int

// The relations, each with the kinds that it leads from and to.
const (
	Cites      Relation = iota + 1 // episode, file
	Supersedes                     // episode, episode
	WrittenIn                      // episode, place
	Wrote                          // actor or run, episode
	Changed                        // commit, file
	RenamedTo                      // file, file
	Pushed                         // actor, commit
	Produced                       // run, commit
	Contains                       // place, commit
	LandedAs                       // place, commit
	Owns                           // actor, place
	Promoted                       // actor, place
	Discarded                      // actor, place
	Reviewed                       // actor, place
	Started                        // actor, run
	RanIn                          // run, place
	StepOf                         // step, run
)

var relationNames = [...]string{"", "cites", "supersedes", "written-in", "wrote", "changed", "renamed-to", "pushed", "produced",
	"contains", "landed-as", "owns", "promoted", "discarded", "reviewed", "started", "ran-in", "step-of"}

func (r Relation) String() string { return relationNames[max(r, -r)] }

// Edge is one edge of a node.
type Edge struct {
	Relation Relation
	Time     int64 // in milliseconds
	Other    Key
}

func edgeColumns(e *Edge) []any { return []any{&e.Relation, &e.Time, &e.Other} }

// Link adds an edge.
func (g *Graph) Link(from Key, r Relation, to Key, when time.Time) {
	g.exec("INSERT OR IGNORE INTO edges VALUES (?1, ?2, ?3, ?4), (?4, -?2, ?3, ?1)", from, r, when.UnixMilli(), to)
}

// Newest lists up to limit of a node's edges of one type.
func (g *Graph) Newest(node Key, r Relation, limit int) []Edge {
	return rows(g, edgeColumns, "SELECT type, time, other FROM edges WHERE node = ? AND type = ? ORDER BY time DESC, other DESC LIMIT ?", node, r, limit)
}

// Oldest is Newest from the other end.
func (g *Graph) Oldest(node Key, r Relation, limit int) []Edge {
	return rows(g, edgeColumns, "SELECT type, time, other FROM edges WHERE node = ? AND type = ? ORDER BY time, other LIMIT ?", node, r, limit)
}

// Relations lists the types of a node's edges, without reading the edges themselves.
func (g *Graph) Relations(node Key) (list []Relation) {
	for r := -Relation(len(relationNames)); ; list = append(list, r) {
		if r = value[Relation](g, "SELECT type FROM edges WHERE node = ? AND type > ? ORDER BY type LIMIT 1", node, r); r == 0 {
			return list
		}
	}
}

func (g *Graph) unlink(node Key) {
	for _, e := range rows(g, edgeColumns, "DELETE FROM edges WHERE node = ? RETURNING type, time, other", node) {
		g.exec("DELETE FROM edges WHERE node = ? AND type = ? AND time = ? AND other = ?", e.Other, -e.Relation, e.Time, node)
	}
}

// maxNames bounds a walk along renames.
const maxNames = 16

// Names lists the files that a file was renamed to, latest first, and on from there. With -RenamedTo it goes back.
func (g *Graph) Names(path string, direction Relation) (names []Node) {
	seen := map[Key]bool{File.Key(path): true}
	for queue := []Key{File.Key(path)}; len(queue) > 0 && len(names) < maxNames; queue = queue[1:] {
		for _, e := range g.Newest(queue[0], direction, maxNames) {
			if n, ok := g.Node(e.Other); ok && !seen[e.Other] {
				seen[e.Other], names, queue = true, append(names, n), append(queue, e.Other)
			}
		}
	}
	return names
}

// CurrentFile returns a file if it is on the trunk, and else what it has been renamed to.
func (g *Graph) CurrentFile(file Key) (Node, bool) {
	n, ok := g.Node(file)
	if !ok || !n.Object.IsZero() {
		return n, ok
	}
	for _, later := range g.Names(n.Name, RenamedTo) {
		if !later.Object.IsZero() {
			return later, true
		}
	}
	return Node{}, false
}
