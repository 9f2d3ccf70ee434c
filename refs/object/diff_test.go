package object_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
	"pgregory.net/rapid"
)

// Around the slash, git's order of names differs from the plain one.
var treeNames = rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "a.b", "a0", "a-", "é \"x\""}), rapid.ID)

func (s store) drawEntries(t *rapid.T, depth int) (entries []object.Entry) {
	modes := []object.Mode{object.ModeFile, object.ModeExecutable, object.ModeSymlink, object.ModeSubmodule, object.ModeDir, object.ModeDir}
	for _, name := range treeNames.Draw(t, "names") {
		node := object.Node{Mode: rapid.SampledFrom(modes[:min(4+depth, 6)]).Draw(t, "mode")}
		if node.Mode == object.ModeDir {
			node.ID = s.drawTree(t, depth-1)
		} else {
			node.ID = s.put(object.KindBlob, []byte{rapid.ByteRange('0', '1').Draw(t, "content")})
		}
		if node.Mode == object.ModeSubmodule {
			node.ID[0]++ // a commit of another repository
		}
		entries = append(entries, object.Entry{Name: name, Node: node})
	}
	return entries
}

func (s store) drawTree(t *rapid.T, depth int) object.ID {
	return s.put(object.KindTree, object.EncodeTree(s.drawEntries(t, depth)))
}

func TestTreesAgreeWithGit(t *testing.T) {
	s := newStore(t)
	rapid.Check(t, func(t *rapid.T) {
		entries := s.drawEntries(t, 2)
		var listing strings.Builder
		for _, e := range entries {
			kind := map[object.Mode]string{object.ModeDir: "tree", object.ModeSubmodule: "commit"}[e.Mode]
			fmt.Fprintf(&listing, "%o %s %s\t%s\x00", e.Mode, max(kind, "blob"), e.ID, e.Name)
		}
		tree := s.put(object.KindTree, object.EncodeTree(entries))
		if want := s.IDs(t, listing.String(), "mktree", "-z")[0]; tree != want || !slices.Equal(gittest.Must(object.ReadTree(s, tree)), entries) {
			t.Fatalf("tree %s, git makes %s", tree, want)
		}
	})
}

func TestOddModesReadAsInGit(t *testing.T) {
	s := newStore(t)
	for _, mode := range []string{"100664", "100744", "100011", "040000", "40755", "120777", "644", "170000"} {
		tree := s.put(object.KindTree, append([]byte(mode+" name\x00"), object.EmptyTree[:]...))
		got := fmt.Sprintf("%06o", gittest.Must(object.Lookup(s, tree, "name")).Mode)
		if want := s.Git(t, "", "ls-tree", tree.String())[:6]; got != want {
			t.Errorf("mode %s reads as %s, in git as %s", mode, got, want)
		}
	}
}

// gitChanges maps each path to what it holds before and after.
func (s store) gitChanges(t *rapid.T, from, to object.ID) map[string][2]object.Node {
	changes := map[string][2]object.Node{}
	fields := strings.Split(s.Git(t, "", "diff-tree", "-r", "-z", "--no-renames", from.String(), to.String()), "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		var nodes [2]object.Node
		var ids [2]string
		gittest.Must(fmt.Sscanf(fields[i], ":%o %o %s %s", &nodes[0].Mode, &nodes[1].Mode, &ids[0], &ids[1]))
		nodes[0].ID, nodes[1].ID = gittest.Must(object.ParseID(ids[0])), gittest.Must(object.ParseID(ids[1]))
		changes[fields[i+1]] = nodes
	}
	return changes
}

func TestChangesAgreeWithGit(t *testing.T) {
	s := newStore(t)
	rapid.Check(t, func(t *rapid.T) {
		tree := s.drawTree(t, 2)
		var parents []object.ID
		var want []map[string][2]object.Node
		for range rapid.IntRange(1, 3).Draw(t, "parents") {
			parent := s.drawTree(t, 2)
			parents, want = append(parents, parent), append(want, s.gitChanges(t, parent, tree))
		}
		for _, change := range gittest.Must((&object.Differ{Source: s}).Changes(t.Context(), tree, parents...)) {
			for i := range parents {
				if got := [2]object.Node{change.From[i], change.To}; got != want[i][change.Path] || got[0] == got[1] {
					t.Fatalf("%s against parent %d: %v, git says %v", change.Path, i, got, want[i][change.Path])
				}
				delete(want[i], change.Path)
			}
			if found := gittest.Must(object.Lookup(s, tree, change.Path)); change.To.Exists() && found != change.To {
				t.Fatalf("Lookup(%s) = %v, want %v", change.Path, found, change.To)
			}
		}
		for path := range want[0] {
			if !slices.ContainsFunc(want, func(changes map[string][2]object.Node) bool { _, ok := changes[path]; return !ok }) {
				t.Fatalf("%s differs from every parent, and was missed", path)
			}
		}
	})
}

func TestChangesStopAtTheLimits(t *testing.T) {
	s := newStore(t)
	nested := func(depth int, names ...string) object.ID {
		tree := object.EmptyTree
		for range depth {
			var entries []object.Entry
			for _, name := range names {
				entries = append(entries, object.Entry{Name: name, Node: object.Node{Mode: object.ModeDir, ID: tree}})
			}
			tree = s.put(object.KindTree, object.EncodeTree(entries))
		}
		return tree
	}
	for tree, want := range map[object.ID]error{
		nested(object.MaxDepth, "a"):                        nil,
		nested(object.MaxDepth+2, "a"):                      object.ErrPathTooLong,
		nested(2, strings.Repeat("a", 3000)):                object.ErrPathTooLong,
		nested(9, strings.Split("abcdefghijklmnop", "")...): object.ErrTooManyPaths,
	} {
		if _, err := (&object.Differ{Source: s}).Changes(t.Context(), tree); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestLineCountsAgreeWithGitWhenNoLineMoves(t *testing.T) {
	s := newStore(t)
	rapid.Check(t, func(t *rapid.T) {
		var nodes [2]object.Node
		for side := range nodes {
			var text string
			for i, kept := range rapid.SliceOfN(rapid.Bool(), 0, 8).Draw(t, "lines") {
				if kept {
					text += strings.Repeat(fmt.Sprint(i), 1+i*i*300) + "\n" // some are longer than any buffer
				}
			}
			text += rapid.SampledFrom([]string{"", "no newline"}).Draw(t, "end")
			nodes[side] = object.Node{Mode: object.ModeFile, ID: s.put(object.KindBlob, []byte(text))}
		}
		var want object.LineCount
		_, _ = fmt.Sscan(s.Git(t, "", "diff", "--numstat", nodes[0].ID.String(), nodes[1].ID.String()), &want.Added, &want.Deleted)
		if got := gittest.Must(object.CountLines(t.Context(), s, nodes[0], nodes[1])); got != want {
			t.Fatalf("counted %v, git counts %v", got, want)
		}
	})
}

func FuzzTree(f *testing.F) {
	self := object.ID{1}
	f.Add(object.EncodeTree([]object.Entry{{Name: "a", Node: object.Node{Mode: object.ModeFile, ID: object.ID{2}}}}))
	f.Add(object.EncodeTree([]object.Entry{{Name: "loop", Node: object.Node{Mode: object.ModeDir, ID: self}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		src := memory{self: {object.KindTree, data}}
		entries, err := object.ReadTree(src, self)
		if _, diffErr := (&object.Differ{Source: src}).Changes(t.Context(), self); err != nil {
			if diffErr == nil {
				t.Fatal("a broken tree was compared")
			}
			return
		}
		src[self] = stored{object.KindTree, object.EncodeTree(entries)}
		if again, err := object.ReadTree(src, self); err != nil || !slices.Equal(again, entries) {
			t.Fatalf("%v came back as %v, %v", entries, again, err)
		}
	})
}
