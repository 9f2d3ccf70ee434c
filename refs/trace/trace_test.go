package trace

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bailey-forge/bailey/refs/object"
)

type stored struct {
	kind object.Kind
	data []byte
}

type store map[object.ID]stored

func (s store) Read(id object.ID) (object.Kind, []byte, error) { return s[id].kind, s[id].data, nil }

func (s store) Stat(id object.ID) (object.Kind, int64, error) {
	return s[id].kind, int64(len(s[id].data)), nil
}

func (s store) Open(id object.ID) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(s[id].data)), nil
}

func (s store) put(kind object.Kind, data []byte) object.ID {
	id := object.Sum(kind, data)
	s[id] = stored{kind, data}
	return id
}

// files maps names to lines, which start with a number that keeps them in order through merges.
type files map[string][]string

func (s store) commit(content files, seconds int, message string, parents ...object.ID) object.ID {
	var entries []object.Entry
	for name, lines := range content {
		entries = append(entries, object.Entry{Name: name, Node: object.Node{Mode: object.ModeFile, ID: s.put(object.KindBlob, []byte(strings.Join(lines, "")))}})
	}
	who := object.Person{Name: "author", When: time.Unix(int64(seconds), 0)}
	return s.put(object.KindCommit, object.Commit{Tree: s.put(object.KindTree, object.EncodeTree(entries)), Parents: parents, Author: who, Committer: who, Message: message}.Encode())
}

// Each commit adds one line that names it, and may merge, so the right answers are known. Dates are random.
func TestTracesThroughMergesWhateverTheDates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, writer := store{}, map[string]object.ID{}
		contents := []files{{"a": nil, "b": nil}}
		commits := []object.ID{s.commit(contents[0], 0, "")}
		for i := range rapid.IntRange(1, 20).Draw(t, "commits") {
			content := files{}
			var parents []object.ID
			for _, p := range rapid.SliceOfNDistinct(rapid.IntRange(0, i), 1, min(2, i+1), rapid.ID).Draw(t, "parents") {
				parents = append(parents, commits[p])
				for name, lines := range contents[p] {
					content[name] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(content[name], lines))))
				}
			}
			name, line := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "file"), fmt.Sprintln(rapid.IntRange(0, 9).Draw(t, "position"), i)
			content[name] = slices.Sorted(slices.Values(append(content[name], line)))
			writer[line] = s.commit(content, rapid.IntRange(0, 5).Draw(t, "date"), line, parents...)
			commits, contents = append(commits, writer[line]), append(contents, content)
		}
		tip, lines := commits[len(commits)-1], contents[len(commits)-1]["a"]

		var log []object.ID
		for c, err := range Log(t.Context(), s, tip, "a", nil) {
			if err != nil || slices.Contains(log, c) {
				t.Fatalf("the log repeats a commit, or fails: %v", err)
			}
			log = append(log, c)
		}
		origins, err := Blame(t.Context(), s, tip, "a", 0, 0)
		if err != nil || len(origins) != len(lines) {
			t.Fatalf("%d origins for %d lines: %v", len(origins), len(lines), err)
		}
		for i, o := range origins {
			if o.Commit != writer[lines[i]] || contents[slices.Index(commits, o.Commit)]["a"][o.Line-1] != lines[i] || !slices.Contains(log, o.Commit) {
				t.Fatalf("line %q is traced to %v, or its commit is not in the log", lines[i], o)
			}
		}

		known := map[object.ID]Changes{}
		earlier := func(id object.ID) (Changes, bool) { return known[id], known[id] != nil }
		afresh, err := LastChanges(t.Context(), s, tip, "", earlier)
		for _, id := range commits {
			known[id], _ = LastChanges(t.Context(), s, id, "", earlier)
		}
		if err != nil || !slices.Contains(log, afresh["a"]) || !maps.Equal(afresh, known[tip]) {
			t.Fatalf("the last changes are %v, and %v from earlier answers: %v", afresh, known[tip], err)
		}
	})
}

func TestAStepToAParentFindsWhatALookupDoes(t *testing.T) {
	s := store{}
	var tree func(t *rapid.T, depth int) object.Node
	tree = func(t *rapid.T, depth int) object.Node {
		var entries []object.Entry
		for _, name := range []string{"a", "a.b", "b"} {
			switch kind := rapid.IntRange(0, 3).Draw(t, name); {
			case kind == 3 && depth > 0:
				entries = append(entries, object.Entry{Name: name, Node: tree(t, depth-1)})
			case kind > 0:
				entries = append(entries, object.Entry{Name: name, Node: object.Node{Mode: object.ModeFile, ID: s.put(object.KindBlob, []byte{byte(kind)})}})
			}
		}
		return object.Node{Mode: object.ModeDir, ID: s.put(object.KindTree, object.EncodeTree(entries))}
	}
	rapid.Check(t, func(t *rapid.T) {
		r, who := reader{src: s}, object.Person{Name: "author", When: time.Unix(0, 0)}
		commit := func() object.ID {
			return s.put(object.KindCommit, object.Commit{Tree: tree(t, 2).ID, Author: who, Committer: who}.Encode())
		}
		child, parent := commit(), commit()
		for _, path := range []string{"", "a", "a.b", "a/b", "b/a", "a/a/a", "c/a"} {
			of, _ := r.version(t.Context(), child, path)
			want, _ := r.version(t.Context(), parent, path)
			if got, err := r.inParent(t.Context(), of, parent); err != nil || got.node != want.node || got.path != path {
				t.Fatalf("%q is %v, not %v: %v", path, got.node, want.node, err)
			}
		}
	})
}
