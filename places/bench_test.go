package places_test

import (
	"fmt"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/inbox"
	"github.com/bailey-forge/bailey/refs"
)

// BenchmarkStoreWithManyClosed sets 10,000 closed Places against none, beside 20 open ones.
// It leaves out the opening of the repository, which is package refs' to measure.
func BenchmarkStoreWithManyClosed(b *testing.B) {
	trunk := files{policy.Path: "promotion: {approvals: 1}\n"}
	fresh, aged := newFixture(b, trunk, nil), newFixture(b, trunk, nil)
	for i := range 10 {
		aged.closeMany(fmt.Sprint("old", i, "-"), 1000)
	}
	for _, f := range []*fixture{fresh, aged} {
		f.pushMany("open", 20)
		f.restart()
	}
	for name, work := range map[string]func(*fixture){
		"start": func(f *fixture) {
			_, err := places.NewStore(f.Config, refs.ForgeSigner(f.key), nil).List(places.Open, 1000)
			f.must(err)
		},
		"list": func(f *fixture) { _, err := f.List(places.Open, 1000); f.must(err) },
		"show": func(f *fixture) { f.detail("open7") },
		"inbox": func(f *fixture) {
			_, err := inbox.List(f.ctx, f.Store, f.checks, inbox.Viewer{Name: "admin", Maintains: true}, 50)
			f.must(err)
		},
	} {
		b.Run(name, func(b *testing.B) { proof.Compare(b, fresh, aged, work) })
	}
}
