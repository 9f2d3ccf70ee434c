package reffiles

import (
	"crypto/sha1"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/object"
)

func FuzzATableIsSearchedLikeASortedList(f *testing.F) {
	f.Add("refs/heads/a refs/heads/a/b refs/heads/a-b refs/tags/v1", "refs/heads/a/")
	f.Add("", "")
	f.Fuzz(func(t *testing.T, listed, sought string) {
		names := slices.Compact(slices.Sorted(strings.FieldsSeq(listed)))
		valueOf := func(name string) object.ID { return sha1.Sum([]byte(name)) }
		table := Table(appendTable(nil, func(yield func(string, object.ID) bool) {
			for _, name := range names {
				yield(name, valueOf(name))
			}
		}))
		at, found := slices.BinarySearch(names, sought)
		if got := table.Get(sought); found && got != valueOf(sought) || !found && !got.IsZero() {
			t.Fatalf("%q is %s in %q", sought, got, names)
		}
		rest := table.From(sought)
		for _, want := range names[at:] {
			name, id, after := rest.Cut()
			if rest = after; name != want || id != valueOf(want) {
				t.Fatalf("from %q came %q at %s, and not %q", sought, name, id, want)
			}
		}
		if rest != "" {
			t.Fatalf("%q is left over", rest)
		}
	})
}
