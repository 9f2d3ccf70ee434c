package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places/report"
)

const shownDiffSize = 1 << 20

func pushOps() []op {
	printVerdict := func(w *command.Printer, p api.Push) {
		w.Line("Push %s is %s: %s.", p.ID, p.Verdict, describeUpdates(p.Updates))
	}
	return []op{
		Handle(api.PushListOp, Call.pushList, table("ID TIME ACTOR VERDICT RULES UPDATES", func(p api.Push) []string {
			return []string{p.ID, when(p.Time), p.Actor, p.Verdict, strings.Join(rulesOf(p.Findings), ","), describeUpdates(p.Updates)}
		})),
		Handle(api.PushShowOp, Call.pushShow, printPush),
		Handle(api.PushDiffOp, Call.pushDiff, func(w *command.Printer, p api.Patch) { w.Block(p.Patch) }),
		Handle(api.PushPromoteOp, Call.pushPromote, printVerdict),
		Handle(api.PushDiscardOp, Call.pushDiscard, func(w *command.Printer, p api.Push) { w.Line("Push %s is discarded.", p.ID) }),
	}
}

func (c Call) pushList(ctx context.Context, in api.PushList) ([]api.Push, error) {
	defer warnOfDamage(ctx, c.Repo)
	records, err := c.pushes(jailer.Verdict(in.Verdict), reach(in.Page))
	return each(pageOf(records, in.Page), c.pushOf), err
}

func (c Call) pushShow(ctx context.Context, in api.PushShow) (api.Push, error) {
	for _, v := range c.homeVerdicts() {
		if v.ID == in.ID {
			return c.pushOf(v), nil
		}
	}
	record, err := c.Repo.Jailer.Pushes.Get(in.ID)
	if err != nil {
		return api.Push{}, err
	}
	out := c.pushOf(record)
	if out.Places, err = c.placesOf(record); err != nil || record.Verdict != jailer.Held {
		return out, err
	}
	if maintains, err := c.May(ctx, core.Need{Permission: access.Maintain, Repo: in.Repo}); !maintains {
		return out, err
	}
	err = c.addHeldCommits(ctx, &out, !in.Brief)
	if err == nil && !in.Brief {
		out.Diff, err = c.startOfHeldDiff(ctx, in.ID)
	}
	if fault.KindOf(err) == fault.Conflict { // decided meanwhile
		record, err = c.Repo.Jailer.Pushes.Get(in.ID)
		return c.pushOf(record), err
	}
	return out, err
}

func (c Call) startOfHeldDiff(ctx context.Context, id string) (string, error) {
	patch := patchBuffer{limit: shownDiffSize}
	err := report.HeldDiff(ctx, c.Repo.Places, &patch, id)
	if patch.cut {
		return patch.kept.String() + "\n[The diff is cut here. `push diff` prints all of it.]\n", nil
	}
	return patch.kept.String(), err
}

// notHeldAtHome refuses a push that this follower has let in, and that its home holds.
func (c Call) notHeldAtHome(id string) error {
	if slices.ContainsFunc(c.homeVerdicts(), func(v jailer.Record) bool { return v.ID == id && v.Verdict == jailer.Held }) {
		return c.Repo.Git.Snapshot().AtHome("decide a push that it holds")
	}
	return nil
}

func (c Call) pushDiff(ctx context.Context, in api.InPush) (api.Patch, error) {
	patch := patchBuffer{limit: maxPatchSize}
	return patch.whole(report.HeldDiff(ctx, c.Repo.Places, &patch, in.ID))
}

func (c Call) pushPromote(ctx context.Context, in api.InPush) (api.Push, error) {
	if err := c.notHeldAtHome(in.ID); err != nil {
		return api.Push{}, err
	}
	record, err := c.Repo.Places.Release(ctx, c.Actor(), in.ID)
	return c.pushOf(record), err
}

func (c Call) pushDiscard(_ context.Context, in api.PushDiscard) (api.Push, error) {
	if err := c.notHeldAtHome(in.ID); err != nil {
		return api.Push{}, err
	}
	record, err := c.Repo.Jailer.Pushes.Discard(in.ID, c.Account.Name, in.Reason)
	return c.pushOf(record), err
}

func (c Call) pushOf(r jailer.Record) api.Push {
	// A home keeps its refusal of a follower's work as one finding, on one line.
	if len(r.Findings) == 1 && r.Findings[0].Rule == "refused" {
		f := r.Findings[0]
		if cause, next, ok := strings.Cut(f.Message, " hint: "); ok {
			f.Message = cause + " " + fault.Stored("\nhint: " + next).For(c.Repo.Name)[1:]
		}
		r.Findings = []jailer.Finding{f}
	}
	return api.Push{ID: r.ID, Verdict: string(r.Verdict), Actor: r.Actor.Name, Time: r.Time, Title: r.Title,
		Updates: r.Updates, Findings: r.Findings, DecidedBy: r.DecidedBy, Reason: r.Reason}
}

func printPush(w *command.Printer, p api.Push) {
	w.Fields("id", p.ID, "verdict", p.Verdict, "actor", p.Actor, "time", when(p.Time), "title", p.Title, "decided by", p.DecidedBy,
		"places", each(p.Places, func(p api.PushPlace) string { return p.Name }))
	if p.Reason != "" {
		w.Line("\nReason:")
		printQuoted(w, p.Reason)
	}
	w.Line("\nUpdates:")
	for _, u := range p.Updates {
		w.Line("  %s", describeUpdate(u))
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
		w.Line("\nCommit %s by %s%s", short(commit.ID), commit.Author, noteIf(commit.Flagged, ", which a finding names"))
		printQuoted(w, commit.Subject+"\n\n"+commit.Body)
		if commit.Diff != "" {
			w.Block(commit.Diff)
		}
	}
	if p.Diff != "" {
		w.Block("\nThe whole change:\n" + p.Diff)
	}
}
