// Package pushes handles the operations on pushes, and on the held ones that a maintainer decides.
package pushes

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places/report"
)

// Config is all that the feature can reach.
type Config struct {
	// HomeVerdicts are those of a repository's home on this forge's work. They stand in place of this forge's own.
	HomeVerdicts func(*host.Repo) []jailer.Record
}

type service struct{ Config }

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{config}
	return ops.Feature{Ops: svc.pushOps()}
}

func (svc *service) pushes(repo *host.Repo, verdict jailer.Verdict, limit int) ([]jailer.Record, error) {
	fromHome := svc.HomeVerdicts(repo)
	records, err := repo.Jailer.Pushes.List(verdict, limit+len(fromHome))
	if len(fromHome) == 0 {
		return records, err
	}
	for _, v := range fromHome {
		if records = slices.DeleteFunc(records, func(r jailer.Record) bool { return r.ID == v.ID }); verdict == "" || v.Verdict == verdict {
			records = append(records, v)
		}
	}
	slices.SortStableFunc(records, func(x, y jailer.Record) int { return y.Time.Compare(x.Time) })
	return records, err
}

const shownDiffSize = 1 << 20

func (svc *service) pushOps() []ops.Op {
	printVerdict := func(w *command.Printer, p api.Push) {
		w.Line("Push %s is %s: %s.", p.ID, p.Verdict, view.DescribeUpdates(p.Updates))
	}
	return []ops.Op{
		ops.Handle(api.PushChangesOp, pushChanges, view.PrintChanges),
		ops.Handle(api.PushRawOp, pushRaw, view.PrintBytes),
		ops.Handle(api.PushListOp, svc.pushList, view.Table("ID TIME ACTOR VERDICT RULES UPDATES", func(p api.Push) []string {
			return []string{p.ID, view.Time(p.Time), p.Actor, p.Verdict, strings.Join(view.Rules(p.Findings), ","), view.DescribeUpdates(p.Updates)}
		})),
		ops.Handle(api.PushShowOp, svc.pushShow, printPush),
		ops.Handle(api.PushDiffOp, pushDiff, func(w *command.Printer, p api.Patch) { w.Block(p.Patch) }),
		ops.Handle(api.PushPromoteOp, svc.pushPromote, printVerdict),
		ops.Handle(api.PushDiscardOp, svc.pushDiscard, func(w *command.Printer, p api.Push) { w.Line("Push %s is discarded.", p.ID) }),
	}
}

func (svc *service) pushList(ctx context.Context, c *host.Call, in api.PushList) ([]api.Push, error) {
	defer c.Repo.WarnOfDamage(ctx)
	records, err := svc.pushes(c.Repo, jailer.Verdict(in.Verdict), ops.Reach(in.Page))
	return ops.Each(ops.PageOf(records, in.Page), func(r jailer.Record) api.Push { return view.Push(c.Repo, r) }), err
}

func (svc *service) pushShow(ctx context.Context, c *host.Call, in api.PushShow) (api.Push, error) {
	for _, v := range svc.HomeVerdicts(c.Repo) {
		if v.ID == in.ID {
			return view.Push(c.Repo, v), nil
		}
	}
	record, err := c.Repo.Jailer.Pushes.Get(in.ID)
	if err != nil {
		return api.Push{}, err
	}
	out := view.Push(c.Repo, record)
	if out.Places, err = placesOf(c.Repo, record); err != nil || record.Verdict != jailer.Held {
		return out, err
	}
	if maintains, err := c.May(ctx, host.Need{Permission: access.Maintain, Repo: in.Repo}); !maintains {
		return out, err
	}
	err = addHeldCommits(ctx, c.Repo, &out, !in.Brief)
	if err == nil && !in.Brief {
		out.Diff, err = startOfHeldDiff(ctx, c.Repo, in.ID)
	}
	if fault.KindOf(err) == fault.Conflict { // decided meanwhile
		record, err = c.Repo.Jailer.Pushes.Get(in.ID)
		return view.Push(c.Repo, record), err
	}
	return out, err
}

func startOfHeldDiff(ctx context.Context, repo *host.Repo, id string) (string, error) {
	patch := view.PatchBuffer{Limit: shownDiffSize}
	err := report.HeldDiff(ctx, repo.Places, &patch, id)
	if patch.Cut {
		return patch.Kept.String() + "\n[The diff is cut here. `push diff` prints all of it.]\n", nil
	}
	return patch.Kept.String(), err
}

// notHeldAtHome refuses a push that this follower has let in, and that its home holds.
func (svc *service) notHeldAtHome(repo *host.Repo, id string) error {
	if slices.ContainsFunc(svc.HomeVerdicts(repo), func(v jailer.Record) bool { return v.ID == id && v.Verdict == jailer.Held }) {
		return repo.Git.Snapshot().AtHome("decide a push that it holds")
	}
	return nil
}

func pushDiff(ctx context.Context, c *host.Call, in api.InPush) (api.Patch, error) {
	patch := view.PatchBuffer{Limit: view.MaxPatchSize}
	return patch.Whole(report.HeldDiff(ctx, c.Repo.Places, &patch, in.ID))
}

func (svc *service) pushPromote(ctx context.Context, c *host.Call, in api.InPush) (api.Push, error) {
	if err := svc.notHeldAtHome(c.Repo, in.ID); err != nil {
		return api.Push{}, err
	}
	record, err := c.Repo.Places.Release(ctx, c.Actor(), in.ID)
	return view.Push(c.Repo, record), err
}

func (svc *service) pushDiscard(_ context.Context, c *host.Call, in api.PushDiscard) (api.Push, error) {
	if err := svc.notHeldAtHome(c.Repo, in.ID); err != nil {
		return api.Push{}, err
	}
	record, err := c.Repo.Jailer.Pushes.Discard(in.ID, c.Account.Name, in.Reason)
	return view.Push(c.Repo, record), err
}

func printPush(w *command.Printer, p api.Push) {
	w.Fields("id", p.ID, "verdict", p.Verdict, "actor", p.Actor, "time", view.Time(p.Time), "title", p.Title, "decided by", p.DecidedBy,
		"places", ops.Each(p.Places, func(p api.PushPlace) string { return p.Name }))
	if p.Reason != "" {
		w.Line("\nReason:")
		view.PrintQuoted(w, p.Reason)
	}
	w.Line("\nUpdates:")
	for _, u := range p.Updates {
		w.Line("  %s", view.DescribeUpdate(u))
	}
	if len(p.Findings) > 0 {
		w.Line("\nFindings:")
	}
	for _, f := range p.Findings {
		w.Block(f.String())
	}
	if left := p.CommitCount - len(p.Commits); left > 0 {
		w.Line("\n[%d earlier commits, which no finding names, are not listed.]", left)
	}
	for _, commit := range p.Commits {
		w.Line("\nCommit %s by %s%s", view.Short(commit.ID), commit.Author, view.NoteIf(commit.Flagged, ", which a finding names"))
		view.PrintQuoted(w, commit.Subject+"\n\n"+commit.Body)
		if commit.Diff != "" {
			w.Block(commit.Diff)
		}
	}
	if p.Diff != "" {
		w.Block("\nThe whole change:\n" + p.Diff)
	}
}
