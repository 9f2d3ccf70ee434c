package web

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
)

// Limits of the picture.
const (
	graphDepth    = 2
	maxGraphNodes = 24
)

// Its measures, in pixels.
const (
	boxWidth, boxHeight = 250, 42
	columnGap, rowGap   = 120, 8
	maxBoxLabel         = 32 // characters
)

// neighbourhood draws a graph as a tree that grows to the right from its first node. Each node is
// joined to the one by which it was reached, and each leaf has a row, so that nothing overlaps.
type neighbourhood struct {
	Boxes         []*box
	Width, Height int
	Truncated     bool
}

type box struct {
	api.Node
	URL    string
	X, Y   int
	Joined string // the type of the edge to its parent, with an arrow for the way that it reads

	parent   *box
	children []*box
}

func (*box) Width() int  { return boxWidth }
func (*box) Height() int { return boxHeight }

// Short is as much of the label as fits.
func (b *box) Short() string {
	label := []rune(strings.Join(strings.Fields(cmp.Or(b.Label, b.Name)), " "))
	switch {
	case len(label) <= maxBoxLabel:
		return string(label)
	case b.Kind == "file":
		return "…" + string(label[len(label)-maxBoxLabel+1:])
	}
	return string(label[:maxBoxLabel-1]) + "…"
}

// Curve is the path from its parent. It ends level, where the edge's type is written.
func (b *box) Curve() string {
	if b.parent == nil {
		return ""
	}
	x, from, to := b.parent.X+boxWidth, b.parent.Y+boxHeight/2, b.Y+boxHeight/2
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %dH%d", x, from, x+24, from, x+8, to, x+32, to, b.X)
}

func layOutGraph(graph api.Graph, repo api.Repo) neighbourhood {
	n := neighbourhood{Truncated: graph.Truncated}
	byID := map[string]*box{}
	for _, node := range graph.Nodes {
		byID[node.ID] = &box{Node: node, URL: nodeURL(node, repo), X: 1 + node.Depth*(boxWidth+columnGap)}
	}
	for _, edge := range graph.Edges {
		parent, child, joined := byID[edge.From], byID[edge.To], edge.Type+" →"
		if parent == nil || child == nil {
			continue
		}
		if parent.Depth > child.Depth {
			parent, child, joined = child, parent, "← "+edge.Type
		}
		if child.parent == nil && child.Depth > parent.Depth {
			child.parent, child.Joined, parent.children = parent, joined, append(parent.children, child)
		}
	}
	if len(graph.Nodes) > 0 {
		n.place(byID[graph.Nodes[0].ID])
	}
	return n
}

func (n *neighbourhood) place(b *box) {
	n.Boxes, n.Width = append(n.Boxes, b), max(n.Width, b.X+boxWidth+1)
	if len(b.children) == 0 {
		b.Y, n.Height = n.Height+rowGap/2, n.Height+boxHeight+rowGap
		return
	}
	for _, child := range b.children {
		n.place(child)
	}
	b.Y = (b.children[0].Y + b.children[len(b.children)-1].Y) / 2
}

func nodeURL(node api.Node, repo api.Repo) string {
	switch node.Kind {
	case "commit":
		return repoURL(repo.Name, "commit", node.Name)
	case "file":
		return repoURL(repo.Name, "tree", repo.Trunk, node.Name)
	case "place":
		return repoURL(repo.Name, "places", node.Name)
	case "run", "step":
		run, _, _ := strings.Cut(node.Name, "/")
		return repoURL(repo.Name, "runs", run)
	case "episode":
		return repoURL(repo.Name, "memory", node.Name)
	}
	return ""
}
