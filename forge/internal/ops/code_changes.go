package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/changes"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

func changeOps() []op {
	return []op{
		Handle(api.CodeDiffOp, Call.codeDiff, printChanges),
		Handle(api.PushChangesOp, Call.pushChanges, printChanges),
		Handle(api.PlaceChangesOp, Call.placeChanges, printChanges),
		Handle(api.PlaceMarkOp, Call.placeMark, nil),
		Handle(api.PlaceSeenOp, Call.placeSeen, nil),
	}
}

// changesTo lists what differs between a tree and a commit.
func (c Call) changesTo(ctx context.Context, src object.Source, from, head object.ID) ([]changes.File, error) {
	to, err := object.TreeOf(src, head)
	if err != nil {
		return nil, err
	}
	var checks []policy.Check
	// A broken policy must not hide the change that mends it.
	if rules, err := c.Repo.Jailer.Policy(c.Repo.Git.Snapshot()); err == nil {
		checks = rules.Promotion.Checks
	}
	return changes.List(ctx, src, from, to, checks)
}

func (c Call) compare(ctx context.Context, src object.Source, base, head object.ID, part api.DiffPart) (api.Diff, error) {
	from, err := object.TreeOf(src, base)
	if err != nil {
		return api.Diff{}, err
	}
	files, err := c.changesTo(ctx, src, from, head)
	if err != nil {
		return api.Diff{}, err
	}
	out, err := changes.Show(ctx, src, files, part)
	out.Head = hash(head)
	return out, err
}

func (c Call) codeDiff(ctx context.Context, in api.CodeDiff) (api.Diff, error) {
	head, err := c.commitAt(ctx, in.Rev)
	if err != nil {
		return api.Diff{}, err
	}
	var base object.ID
	commit, err := object.ReadCommit(c.Repo.Git, head)
	if err == nil && in.From != "" {
		base, err = c.commitAt(ctx, in.From)
	} else if len(commit.Parents) > 0 {
		base = commit.Parents[0]
	}
	if err != nil {
		return api.Diff{}, err
	}
	return c.compare(ctx, c.Repo.Git, base, head, in.DiffPart)
}

func (c Call) pushChanges(ctx context.Context, in api.PushChanges) (out api.Diff, err error) {
	err = c.Repo.Jailer.Pushes.Inspect(in.ID, func(held jailer.Record, objects *refs.Quarantine) error {
		if in.Commit != "" {
			out, err = c.compareHeldCommit(ctx, held, objects, in)
			return err
		}
		at := slices.IndexFunc(held.Updates, func(u refs.Update) bool {
			return u.Ref == in.Ref || u.Ref == refs.Heads+in.Ref || (in.Ref == "" && !u.New.IsZero())
		})
		if at < 0 && in.Ref != "" {
			return fault.New(fault.NotFound, "push %s does not update that ref", held.ID).Hint("`push show {repo} %s` lists its updates", held.ID)
		}
		if at < 0 || held.Updates[at].New.IsZero() {
			return nil
		}
		head, kind, _, err := object.Peel(objects, held.Updates[at].New)
		if err != nil || kind != object.KindCommit {
			return err
		}
		base, err := objects.History().MergeBase(head, c.Repo.Git.Snapshot().TrunkTip())
		if err == nil {
			out, err = c.compare(ctx, objects, base, head, in.DiffPart)
		}
		return err
	})
	return out, err
}

func printChanges(w *command.Printer, d api.Diff) {
	for _, f := range d.Files {
		name := f.Path
		if f.OldPath != f.Path {
			name = f.OldPath + " -> " + f.Path
		}
		notes := slices.DeleteFunc([]string{f.Status, fmt.Sprintf("+%d -%d", f.Added, f.Deleted), f.Risk}, func(s string) bool { return s == "" })
		if f.Status != "added" && f.Status != "deleted" && f.Old.Kind != f.New.Kind {
			notes = append(notes, f.Old.Kind+" -> "+f.New.Kind)
		}
		if f.Reviewed {
			notes = append(notes, "reviewed")
		}
		w.Line("== %s (%s)", name, strings.Join(notes, ", "))
		for _, hunk := range f.Hunks {
			printHunk(w, hunk)
		}
		if f.Omitted != "" {
			w.Line("[not shown: %s]", f.Omitted)
		} else if f.Next > 0 {
			w.Line("[--path with --skip %d shows more]", f.Next)
		}
	}
	w.Line("%d of %d changed files.", len(d.Files), d.Total)
}

func printHunk(w *command.Printer, hunk api.Hunk) {
	w.Line("@@ %s", hunk.Heading)
	for _, line := range hunk.Lines {
		number, sign := line.New, ' '
		if line.New == 0 {
			number, sign = line.Old, '-'
		} else if line.Old == 0 {
			sign = '+'
		}
		w.Block(fmt.Sprintf("%5d %c%s", number, sign, line.Text))
		if line.Cut > 0 {
			w.Line("[%d more bytes on that line]", line.Cut)
		}
	}
}
