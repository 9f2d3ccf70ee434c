package web

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bailey-forge/bailey/forge/api"
)

func TestSplitRepoPath(t *testing.T) {
	for path, want := range map[string]string{
		"/demo": "demo /", "/demo/": "demo /", "/team/demo": "team/demo /", "/demo/-/places/a/-/b": "demo /places/a/-/b",
		"/team/demo/-/ledger/": "team/demo /ledger", "/settings-2": "settings-2 /",
		"/": "", "/-/repos": "", "/settings/agents": "", "/login/code": "", "/a/b/c": "", "//example.com": "",
	} {
		var got string
		if repo, rest, ok := splitRepoPath(path); ok {
			got = repo + " " + rest
		}
		if got != want {
			t.Errorf("%s is read as %q, not %q", path, got, want)
		}
	}
}

func FuzzLinksLeadToTheirPage(f *testing.F) {
	f.Add("fix/a b#c?d%2F")
	f.Fuzz(func(t *testing.T, name string) {
		link := repoURL("team/demo", "places", name+"x")
		parsed, err := url.Parse(link)
		if err != nil || !isLocalPath(link) {
			t.Fatalf("%q: %v", link, err)
		}
		if repo, rest, _ := splitRepoPath(parsed.Path); repo != "team/demo" || rest != "/places/"+name+"x" {
			t.Fatalf("%q leads to %q in %q", link, rest, repo)
		}
	})
}

func TestMapLanesNeverCross(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		trunk := make([]api.Commit, rapid.IntRange(0, 60).Draw(t, "commits"))
		for i := range trunk {
			trunk[i].ID = fmt.Sprint(i)
		}
		var places []api.Place
		for _, base := range rapid.SliceOfN(rapid.IntRange(0, 70), 0, pageSize).Draw(t, "bases") {
			places = append(places, api.Place{Base: fmt.Sprint(base)})
		}
		m := layOutMap(trunk, places)
		for i, l := range m.Lanes {
			if known := l.From.Commit.ID; (known != "" && known != l.Base) || l.From.X < oldestX || l.Length() <= 0 || l.Y >= m.Height() {
				t.Fatalf("lane %d is %+v", i, l)
			}
			if i > 0 && l.From.X > m.Lanes[i-1].From.X {
				t.Fatalf("lane %d comes down through the one above it", i)
			}
		}
	})
}

func TestNeighbourhoodBoxesNeverOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		graph := api.Graph{Nodes: []api.Node{{ID: "0"}}}
		for i := range rapid.IntRange(0, maxGraphNodes).Draw(t, "nodes") {
			parent := rapid.SampledFrom(graph.Nodes).Draw(t, "parent")
			node := api.Node{ID: fmt.Sprint(i + 1), Depth: parent.Depth + 1}
			graph.Nodes, graph.Edges = append(graph.Nodes, node), append(graph.Edges, api.Edge{From: node.ID, To: parent.ID}, api.Edge{From: parent.ID, To: node.ID})
		}
		n := layOutGraph(graph, api.Repo{})
		if len(n.Boxes) != len(graph.Nodes) {
			t.Fatalf("%d of %d nodes are drawn", len(n.Boxes), len(graph.Nodes))
		}
		for i, a := range n.Boxes {
			for _, b := range n.Boxes[:i] {
				if a.X == b.X && max(a.Y-b.Y, b.Y-a.Y) < boxHeight {
					t.Fatalf("%s and %s overlap", a.ID, b.ID)
				}
			}
		}
	})
}

func TestAPageMissesNoChange(t *testing.T) {
	next := make(chan struct{})
	c := newChanges(func() <-chan struct{} { return next })
	made, _ := c.now()
	if again, _ := c.now(); again != made {
		t.Fatal("the version moved with no change")
	}
	close(next)
	next = make(chan struct{})
	if listening, wake := c.now(); listening == made || wake != next {
		t.Fatal("a change between a page and its stream was lost")
	}
}

func TestOutputIsReadable(t *testing.T) {
	if got := plainText("\x1b[1;32mok\x1b[0m\r\n50%\r100%\x07\u202e"); got != "ok\n50%\n100%"+`\a\u202e` {
		t.Errorf("got %q", got)
	}
	if got := new(frame).Shell(strings.Split("sh|-c|echo 'a b'|", "|")); got != `sh -c 'echo '\''a b'\''' ''` {
		t.Errorf("got %s", got)
	}
}
