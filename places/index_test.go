package places_test

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs/object"
)

func TestTheIndexComesBackWhateverHappensToItsFile(t *testing.T) {
	t.Parallel()
	f, foreign := newFixture(t, files{"README.md": "text\n"}, nil), newFixture(t, files{"README.md": "text\n"}, nil)
	var other []byte
	for _, f := range []*fixture{f, foreign} {
		f.closeMany("old", chain.SaveEvery)
		f.propose("open")
		f.place("open")
		f.restart()
		other, _ = os.ReadFile(f.Repo.PrivateDir("places.index"))
	}
	path := f.Repo.PrivateDir("places.index")
	early, err := os.ReadFile(path)
	f.must(err)
	f.push("agent-2", "old3", f.trunk(), files{"again": "text\n"})
	f.must(f.promote("old3", places.Promotion{}))
	_, err = f.Restore(f.ctx, f.as("agent-1"), "old5")
	f.must(err)
	want, err := f.List("", 1000)
	f.must(err)
	for name, content := range map[string][]byte{
		"gone": nil, "behind": early, "of another repository": other, "cut short": early[:len(early)/4], "not an index": []byte("text"),
		"overwritten": slices.Concat(early[:8192], bytes.Repeat([]byte{0xff}, len(early)-8192)),
	} {
		for _, running := range []bool{true, false} {
			if !running {
				f.close()
			}
			if _ = os.Remove(path); content != nil {
				f.must(os.WriteFile(path, content, 0o600))
			}
			if !running {
				f.open()
			}
			all, err := f.List("", 1000)
			f.must(err)
			discarded, err := f.List(places.Discarded, 1000)
			f.must(err)
			if !slices.EqualFunc(all, want, func(x, y places.Place) bool { return x.Tip() == y.Tip() }) || len(discarded) != chain.SaveEvery-1 ||
				f.place("old3").State != places.Promoted || f.place("old4").State != places.Discarded {
				t.Fatalf("with a file that is %s, there are %d Places, %d discarded", name, len(all), len(discarded))
			}
		}
	}
}

func TestAStartReadsNoClosedPlace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	f.closeMany("old", chain.SaveEvery)
	f.propose("open")
	f.place("open")
	f.restart()
	reads := 0
	index := chain.NewIndex(f.Repo, "places", func(tip object.ID) (places.Place, chain.Key, error) {
		reads++
		op, err := places.ReadOperation(f.Repo, tip)
		return op.Place, chain.Key{ID: op.Place.ID, Name: op.Place.Name, State: string(op.Place.State), Created: op.Place.Created}, err
	}, nil)
	_, old, err := index.Find("old7")
	if f.must(err); old == nil || reads != 2 {
		t.Fatalf("finding %v read %d Places", old, reads)
	}
}
