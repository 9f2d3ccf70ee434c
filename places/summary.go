package places

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Summary is the size of a change, and what is risky in it.
type Summary struct {
	Files int
	object.LineCount
	Risks []risk.Kind // gravest first
}

type summaryKey struct {
	span
	checks string // that the risks were judged by
}

var summaries = memo.New[summaryKey](2<<20, func(Summary) int { return 0 })

func (b *Book) summary(ctx context.Context, s span, needs *Needs) (Summary, error) {
	return summaries.Get(summaryKey{s, needs.allChecks}, func() (Summary, error) { return summarize(ctx, b.repo, s, needs.Checks) })
}

// HeldSummary sums up the first branch or tag that a held push would move.
func (b *Book) HeldSummary(ctx context.Context, held jailer.Record) (Summary, error) {
	at := slices.IndexFunc(held.Updates, func(u refs.Update) bool { return !u.New.IsZero() })
	if at < 0 {
		return Summary{}, nil
	}
	tip := held.Updates[at].New
	return summaries.Get(summaryKey{span{to: tip}, held.ID}, func() (sum Summary, err error) {
		err = b.jail.Pushes.Inspect(held.ID, func(_ jailer.Record, objects *refs.Quarantine) error {
			head, kind, _, err := object.Peel(objects, tip)
			if err != nil || kind != object.KindCommit {
				return err
			}
			base, err := objects.History().MergeBase(head, b.repo.Snapshot().TrunkTip())
			if err == nil {
				sum, err = summarize(ctx, objects, span{base, head}, nil)
			}
			return err
		})
		return sum, err
	})
}

func summarize(ctx context.Context, src object.Source, s span, checks []policy.Check) (sum Summary, err error) {
	files, err := s.files(ctx, src)
	if err != nil {
		return sum, err
	}
	for _, f := range files {
		file := risk.File{Path: f.Path, Deleted: !f.To.Exists()}
		count, err := f.Compare(ctx, src, false)
		var oldErr, newErr error
		if risk.IsTest(f.Path) && f.To.Exists() {
			file.Old, oldErr = readSmall(src, f.From)
			file.New, newErr = readSmall(src, f.To)
		}
		if err = cmp.Or(err, oldErr, newErr); err != nil {
			return sum, err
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
