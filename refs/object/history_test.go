package object_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/internal/gittest"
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
		history := object.NewHistory(s).Extend(s, func(id object.ID) bool { return slices.Contains(newer, id) })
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
	})
}

func TestAQuarantinesCommitsDoNotStayInTheHistoryBelow(t *testing.T) {
	root, tip := object.ID{1}, object.ID{2}
	below := memory{root: {object.KindCommit, commitAt(1, "Root\n").Encode()}}
	history := object.NewHistory(below)
	above := history.Extend(memory{tip: {object.KindCommit, commitAt(2, "Tip\n", root).Encode()}}, func(id object.ID) bool { return id == tip })
	if !gittest.Must(above.Reaches(tip, root)) {
		t.Error("the tip does not reach the root")
	}
	if _, err := history.Reaches(tip, root); !object.IsMissing(err) {
		t.Errorf("got %v, want a missing object", err)
	}
}
