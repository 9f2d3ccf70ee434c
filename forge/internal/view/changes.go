package view

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/changes"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// ChangesTo lists what differs between a tree and a commit. Attributes come from target, the tip of the branch
// that the change is bound for, so that a change cannot fold its own files.
func ChangesTo(ctx context.Context, repo *host.Repo, src diff.Source, from, head, target object.ID) ([]changes.File, error) {
	to, err := object.TreeOf(src, head)
	if err != nil {
		return nil, err
	}
	var checks []policy.Check
	// A broken policy must not hide the change that mends it.
	if rules, err := repo.Jailer.Policy(repo.Git.Snapshot()); err == nil {
		checks = rules.Promotion.Checks
	}
	files, err := changes.List(ctx, src, from, to, checks)
	if err != nil {
		return nil, err
	}
	attributes, err := repo.Git.Trace.Attributes(ctx, target, ops.Each(files, func(f changes.File) string { return f.Path })...)
	return changes.WithAttributes(files, attributes), err
}

// Compare shows a part of what differs between two commits.
func Compare(ctx context.Context, repo *host.Repo, src diff.Source, base, head object.ID, part api.DiffPart) (api.Diff, error) {
	from, err := object.TreeOf(src, base)
	if err != nil {
		return api.Diff{}, err
	}
	files, err := ChangesTo(ctx, repo, src, from, head, repo.Git.Snapshot().TrunkTip())
	if err != nil {
		return api.Diff{}, err
	}
	out, err := changes.Show(ctx, src, files, part)
	out.Head = Hash(head)
	return out, err
}

// PrintChanges prints a change file by file.
func PrintChanges(w *command.Printer, d api.Diff) {
	for _, f := range d.Files {
		name := f.Path
		if f.OldPath != f.Path {
			name = f.OldPath + " -> " + f.Path
		}
		notes := slices.DeleteFunc([]string{f.Status, fmt.Sprintf("+%d -%d", f.Added, f.Deleted), f.Risk}, func(s string) bool { return s == "" })
		if f.Status != "added" && f.Status != "deleted" && f.Old.Kind != f.New.Kind {
			notes = append(notes, f.Old.Kind+" -> "+f.New.Kind)
		}
		if f.Old.Encoding != "" || f.New.Encoding != "" {
			notes = append(notes, "read as "+f.Encodings())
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
