package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
)

const (
	maxDepth        = 5
	maxEdgesPerNode = 4 // on average, in one answer
)

// Graph is the neighbourhood of its first node.
type Graph struct {
	Nodes     []Node
	Edges     []Edge
	Truncated bool
}

// Node is a commit, file, Place, run, step, actor or episode.
type Node struct {
	ID, Kind, Name, Label string
	Depth                 int
}

// Edge joins two nodes by their IDs.
type Edge struct{ From, Type, To string }

// Related walks outwards from a node, nearest and newest first.
func (m *Store) Related(ctx context.Context, node string, depth, limit int) (g Graph, err error) {
	if depth > maxDepth {
		return g, fault.New(fault.Limit, "--depth is past the limit of %d", maxDepth).Hint("walk on from one of the nodes that a shorter walk finds")
	}
	if err := checkQuery(node, limit); err != nil {
		return g, err
	}
	candidateNodes := m.candidateNodes(ctx, node)
	err = m.query(ctx, graph.Code, func(x *index.Index) error {
		w := &walk{x: x, limit: limit, found: map[graph.Key]string{}, linked: map[Edge]bool{}}
		for _, candidate := range candidateNodes {
			key := candidate.kind.Key(candidate.name)
			if candidate.kind == graph.Episode {
				row, _ := x.Graph.Episode(strings.ToLower(candidate.name))
				key = row.Key
			}
			if w.visit(key, 0) != "" {
				w.spread(depth)
				g = w.Graph
				w.warnOfGaps(ctx, depth)
				return w.err
			}
		}
		return fault.New(fault.NotFound, "the graph has no node %s", quoted(node)).
			Hint("give episode:ID, file:PATH, commit:HASH, place:NAME, run:ID, step:RUN/NAME or actor:NAME")
	})
	return g, err
}

type nodeName struct {
	kind graph.Kind
	name string
}

// candidateNodes lists the nodes that a name may stand for, likeliest first.
func (m *Store) candidateNodes(ctx context.Context, name string) (all []nodeName) {
	kinds := []graph.Kind{graph.Episode, graph.File, graph.Place, graph.Run, graph.Step, graph.Actor, graph.Commit}
	if prefix, rest, ok := strings.Cut(name, ":"); ok && slices.Contains(kinds, graph.ParseKind(strings.ToLower(prefix))) {
		kinds, name = []graph.Kind{graph.ParseKind(strings.ToLower(prefix))}, rest
	}
	for _, kind := range kinds {
		candidate := nodeName{kind, name}
		switch kind { // a name that does not resolve stays as it is, and is then not found
		case graph.File:
			candidate.name = cleanPath(name)
		case graph.Place:
			p, _ := m.config.Places.Find(name)
			candidate.name = p.ID
		case graph.Commit:
			id, _ := m.config.Repo.Resolve(ctx, m.config.Repo.Snapshot(), name)
			candidate.name = id.String()
		}
		all = append(all, candidate)
	}
	return all
}

type walk struct {
	Graph
	x      *index.Index
	limit  int
	keys   []graph.Key // of Nodes
	found  map[graph.Key]string
	linked map[Edge]bool
	err    error
}

// visit returns a node's ID, which is empty if there is no such node or no room for it.
func (w *walk) visit(key graph.Key, depth int) string {
	if id, ok := w.found[key]; ok {
		return id
	}
	if len(w.Nodes) == w.limit {
		w.Truncated = true
		return ""
	}
	n, ok := w.x.Graph.Node(key)
	if key.Kind() == graph.Episode {
		for _, row := range w.x.Graph.EpisodesAt(key) {
			r, err := record.Read(w.x.Objects, row.Record)
			n, ok, w.err = graph.Node{Name: row.ID, Label: "[" + row.Trust.String() + "] " + index.Gist(r.Text)}, true, errors.Join(w.err, err)
		}
	}
	if ok {
		kind := key.Kind().String()
		w.found[key], w.keys = kind+":"+n.Name, append(w.keys, key)
		w.Nodes = append(w.Nodes, Node{w.found[key], kind, n.Name, cmp.Or(n.Label, n.Name), depth})
	}
	return w.found[key]
}

func (w *walk) spread(depth int) {
	for i := 0; i < len(w.Nodes) && w.Nodes[i].Depth < depth && !w.Truncated; i++ {
		for _, e := range w.edgesOf(w.keys[i]) {
			edge := Edge{w.Nodes[i].ID, e.Relation.String(), w.visit(e.Other, w.Nodes[i].Depth+1)}
			if edge.To == "" {
				continue
			}
			if e.Relation < 0 {
				edge.From, edge.To = edge.To, edge.From
			}
			if !w.linked[edge] {
				w.linked[edge], w.Edges = true, append(w.Edges, edge)
			}
		}
		w.Truncated = w.Truncated || len(w.Edges) > maxEdgesPerNode*w.limit
	}
}

// warnOfGaps names the nodes whose edges were followed, and of which the index has only some.
func (w *walk) warnOfGaps(ctx context.Context, depth int) {
	for i, n := range w.Nodes {
		switch kind := w.keys[i].Kind(); {
		case n.Depth == depth:
		case kind == graph.Commit && w.x.Graph.Gaps.Has(graph.WideCommit, n.Name):
			notice.Warn(ctx, fault.New(fault.Limit, "%s changes more than %d files, so the graph links it to none", n.ID, index.MaxChanged).
				Hint("`code diff {repo} %s` lists them", n.Name))
		case kind == graph.Place && w.x.Graph.Gaps.Has(graph.LongRevision, n.Name):
			notice.Warn(ctx, fault.New(fault.Limit, "the graph links %s to only the latest %d commits of a revision", n.ID, index.MaxRevisionCommits).
				Hint("`git log` in a clone lists them all"))
		}
	}
}

// edgesOf takes the types in turn, so that a file's many commits leave room for its few episodes.
func (w *walk) edgesOf(key graph.Key) (edges []graph.Edge) {
	var byType [][]graph.Edge
	for _, relation := range w.x.Graph.Relations(key) {
		byType = append(byType, w.x.Graph.Newest(key, relation, w.limit))
	}
	for i := range w.limit {
		for _, list := range byType {
			if i < len(list) {
				edges = append(edges, list[i])
			}
		}
	}
	return edges
}
