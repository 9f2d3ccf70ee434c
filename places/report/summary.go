package report

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// Summary is the size of a change, and what is risky in it.
type Summary struct {
	Files int
	object.LineCount
	Risks []risk.Kind // gravest first
}

type summaryKey struct {
	change.Span
	checks string // that the risks were judged by
}

var summaries = memo.New[summaryKey](2<<20, func(Summary) int { return 0 })

// Summarize sums up the change between two commits.
func Summarize(ctx context.Context, s *places.Store, rules *places.Policy, base, head object.ID) (Summary, error) {
	key := summaryKey{change.Between(base, head), strings.Join(rules.CheckKeys, " ")}
	return summaries.Get(key, func() (Summary, error) { return summarize(ctx, s.Repo, key.Span, rules.Checks) })
}

// HeldSummary sums up the first branch or tag that a held push would move.
func HeldSummary(ctx context.Context, s *places.Store, held jailer.Record) (Summary, error) {
	at := slices.IndexFunc(held.Updates, func(u refs.Update) bool { return !u.New.IsZero() })
	if at < 0 {
		return Summary{}, nil
	}
	tip := held.Updates[at].New
	return summaries.Get(summaryKey{change.Span{To: tip}, held.ID}, func() (sum Summary, err error) {
		err = s.Jailer.Pushes.Inspect(ctx, held.ID, func(_ jailer.Record, objects *refs.Quarantine) error {
			whole, ok, err := heldChange(s, objects, held, held.Updates[at])
			if !ok {
				return err
			}
			sum, err = summarize(ctx, objects, whole, nil)
			return err
		})
		return sum, err
	})
}

func summarize(ctx context.Context, src diff.Source, s change.Span, checks []policy.Check) (sum Summary, err error) {
	files, err := s.Files(ctx, src)
	if err != nil {
		return sum, err
	}
	for _, f := range files {
		file := risk.File{Path: f.Path, Deleted: !f.To.Exists()}
		count, err := f.Compare(ctx, src, false)
		if err != nil {
			return sum, err
		}
		if risk.IsTest(f.Path) && f.To.Exists() {
			if file.Old, err = change.ReadSmall(src, f.From); err != nil {
				return sum, err
			}
			if file.New, err = change.ReadSmall(src, f.To); err != nil {
				return sum, err
			}
		}
		sum.Files, sum.Added, sum.Deleted = sum.Files+1, sum.Added+count.Added, sum.Deleted+count.Deleted
		kind := risk.Of(file, checks)
		if f.OldPath != f.Path { // a test that is renamed to something else no longer runs
			kind = max(kind, risk.Of(risk.File{Path: f.OldPath, Deleted: !risk.IsTest(f.Path)}, checks))
		}
		if kind != risk.None && !slices.Contains(sum.Risks, kind) {
			sum.Risks = append(sum.Risks, kind)
		}
	}
	slices.SortFunc(sum.Risks, func(x, y risk.Kind) int { return cmp.Compare(y, x) })
	return sum, nil
}
