package object_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
	"pgregory.net/rapid"
)

func TestHistoryAgreesWithGit(t *testing.T) {
	s := newStore(t)
	rapid.Check(t, func(t *rapid.T) {
		var commits []object.ID
		for i := range rapid.IntRange(2, 16).Draw(t, "commits") {
			var parents []object.ID
			if i > 0 {
				parents = rapid.SliceOfNDistinct(rapid.SampledFrom(commits[max(i-5, 0):]), 0, 3, rapid.ID).Draw(t, "parents")
			}
			date := rapid.Int64Range(1, 20).Draw(t, "date") // which says nothing of the order
			commits = append(commits, s.put(object.KindCommit, commitAt(date, fmt.Sprintln(i), parents...).Encode()))
		}
		// The newer commits are in a quarantine.
		newer := commits[rapid.IntRange(0, len(commits)).Draw(t, "stored"):]
		// The oldest are in a commit graph.
		var tips strings.Builder
		for _, id := range commits[:rapid.IntRange(0, len(commits)-len(newer)).Draw(t, "graphed")] {
			fmt.Fprintln(&tips, id)
		}
		s.Git(t, tips.String(), "commit-graph", "write", "--stdin-commits")
		stored := gittest.Must(odb.Open(filepath.Join(string(s.Dir), "objects"), odb.NewCache(0)))
		defer stored.Close()
		trunk := rapid.SampledFrom(append([]object.ID{{}}, commits[:len(commits)-len(newer)]...)).Draw(t, "trunk")
		history := object.NewHistory(stored, func() object.ID { return trunk }).Extend(s, func(id object.ID) bool { return slices.Contains(newer, id) })
		a, b := commits[len(commits)-1], rapid.SampledFrom(commits).Draw(t, "other")

		// Git's own `a ^b` trusts dates, so only its whole listings serve as the truth.
		underB := s.IDs(t, "", "rev-list", b.String())
		underA := s.IDs(t, "", "rev-list", a.String())
		if got := gittest.Must(history.Reaches(a, b)); got != slices.Contains(underA, b) {
			t.Fatalf("Reaches = %v", got)
		}
		want := slices.DeleteFunc(underA, func(id object.ID) bool { return slices.Contains(underB, id) })
		got := gittest.Must(history.Range(a, b, object.ID{}))
		for i, id := range got {
			early := slices.ContainsFunc(gittest.Must(object.ReadCommit(s, id)).Parents, func(p object.ID) bool { return slices.Contains(got[i:], p) })
			if early || !slices.Contains(want, id) {
				t.Fatalf("Range has %s, too early or wrongly", id)
			}
		}
		if len(got) != len(want) {
			t.Fatalf("Range = %v, want %v", got, want)
		}
		bases, _ := s.Command("", "merge-base", "--all", a.String(), b.String()).Output()
		if base := gittest.Must(history.MergeBase(a, b)); !strings.Contains(string(bases), base.String()) && (len(bases) > 0 || !base.IsZero()) {
			t.Fatalf("MergeBase = %s, git has %s", base, bases)
		}
		// An ancestry that has answered other questions answers like a new one.
		shared := history.Ancestry(b)
		for _, id := range rapid.Permutation(commits).Draw(t, "questions") {
			if got := gittest.Must(shared.Has(id)); got != slices.Contains(underB, id) {
				t.Fatalf("Has(%s) = %v", id, got)
			}
			if got, want := gittest.Must(shared.Range(id)), gittest.Must(history.Range(id, b)); !slices.Equal(got, want) {
				t.Fatalf("Range(%s) = %v, want %v", id, got, want)
			}
			if got, want := gittest.Must(shared.MergeBase(id)), gittest.Must(history.MergeBase(b, id)); got != want {
				t.Fatalf("MergeBase(%s) = %s, want %s", id, got, want)
			}
		}
	})
}

func TestAQuarantinesCommitsDoNotStayInTheHistoryBelow(t *testing.T) {
	root, tip := object.ID{1}, object.ID{2}
	below := memory{root: {object.KindCommit, commitAt(1, "Root\n").Encode()}}
	history := object.NewHistory(below, object.NoTrunk)
	above := history.Extend(memory{tip: {object.KindCommit, commitAt(2, "Tip\n", root).Encode()}}, func(id object.ID) bool { return id == tip })
	if !gittest.Must(above.Reaches(tip, root)) {
		t.Error("the tip does not reach the root")
	}
	if _, err := history.Reaches(tip, root); !object.IsMissing(err) {
		t.Errorf("got %v, want a missing object", err)
	}
}

func TestTheTrunksWalkFollowsItsTipAndForgetsAFailure(t *testing.T) {
	root, old, tip := object.ID{1}, object.ID{2}, object.ID{3}
	src := memory{root: {object.KindCommit, commitAt(1, "Root\n").Encode()}, tip: {object.KindCommit, commitAt(3, "Tip\n", old).Encode()}}
	trunk := tip
	history := object.NewHistory(src, func() object.ID { return trunk })
	if _, err := history.Reaches(tip, root); !object.IsMissing(err) {
		t.Fatalf("got %v, want a missing object", err)
	}
	src[old] = stored{object.KindCommit, commitAt(2, "Old\n", root).Encode()}
	var askers sync.WaitGroup
	for range 4 {
		askers.Go(func() {
			if reaches, err := history.Reaches(tip, root); !reaches || err != nil {
				t.Errorf("Reaches = %v, %v", reaches, err)
			}
		})
	}
	askers.Wait()
	if trunk = old; gittest.Must(history.Reaches(old, tip)) {
		t.Error("a trunk that has moved back still reaches its earlier tip")
	}
}

// levels is a Source whose commit graph need not be true.
type levels struct {
	memory
	of map[object.ID]uint32
}

func (l levels) Generation(id object.ID) uint32 { return l.of[id] }

func TestACommitGraphSparesTheWalkToTheRoot(t *testing.T) {
	unread, base, tip := object.ID{1}, object.ID{2}, object.ID{3}
	src := memory{base: {object.KindCommit, commitAt(1, "Base\n", unread).Encode()}, tip: {object.KindCommit, commitAt(2, "Tip\n", base).Encode()}}
	if got, err := object.NewHistory(levels{src, map[object.ID]uint32{base: 2}}, object.NoTrunk).Range(tip, base); err != nil || !slices.Equal(got, []object.ID{tip}) {
		t.Errorf("Range = %v, %v", got, err)
	}
}

func TestAWrongCommitGraphHidesNoCommit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src, commits := levels{memory{}, map[object.ID]uint32{}}, []object.ID{{}}
		for i := range byte(10) {
			id := object.ID{i + 1}
			parents := slices.DeleteFunc(rapid.SliceOfN(rapid.SampledFrom(commits), 1, 2).Draw(t, "parents"), object.ID.IsZero)
			src.memory[id] = stored{object.KindCommit, commitAt(1, "Change\n", parents...).Encode()}
			src.of[id], commits = rapid.Uint32Range(0, 10).Draw(t, "level"), append(commits, id)
		}
		tip, excluded := commits[len(commits)-1], rapid.SampledFrom(commits).Draw(t, "excluded")
		got := gittest.Must(object.NewHistory(src, object.NoTrunk).Range(tip, excluded))
		for _, id := range gittest.Must(object.NewHistory(src.memory, object.NoTrunk).Range(tip, excluded)) {
			if !slices.Contains(got, id) {
				t.Fatalf("Range lacks %s", id)
			}
		}
	})
}
