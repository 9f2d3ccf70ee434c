package places

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/queue"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

func placeShow(ctx context.Context, c *host.Call, in api.InPlace) (out api.PlaceDetail, err error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return out, err
	}
	d, err := report.Describe(ctx, c.Repo.Places, c.Repo.Checks, c.Repo.Queue, p)
	if err != nil {
		return out, err
	}
	out = api.PlaceDetail{
		Place: view.Place(c.Repo, d.Policy, p), Size: view.Size(d.Summary), Risks: ops.Each(d.Risks, risk.Kind.String),
		Comments: ops.Each(d.Comments, view.Comment), Checks: ops.Each(d.Checks, view.Check), ApprovalsNeeded: d.Policy.Approvals,
		Findings: d.Findings, QueuePosition: d.Position, LeftQueue: p.LeftQueue.For(c.Repo.Name),
		Blockers: ops.Each(d.Blockers, func(b queue.Blocker) string { return b.For(c.Repo.Name) }),
		Obstacles: ops.Each(d.Blockers, func(b queue.Blocker) api.Obstacle {
			return api.Obstacle{Message: b.Cause, Hint: fault.Repo.In(&b.Error, c.Repo.Name).Next}
		}),
		Revisions: ops.Each(d.Revisions, func(r places.Revision) api.Revision {
			return api.Revision{Number: r.Number, Head: view.Hash(r.Head), Base: view.Hash(r.Base), Actor: r.Actor.Name, Run: r.Actor.Run, Push: r.Push, Time: r.Time}
		}),
	}
	out.Description, out.Reviewers, out.AwaitedReviewers, out.Contributors = p.Description, p.Reviewers, p.Awaited, p.Contributors()
	out.Timeline = ops.Each(d.Timeline, func(m places.Moment) api.Moment {
		return api.Moment{Time: m.Time, Kind: m.Kind, Actor: m.Actor.Name, Run: m.Actor.Run, Revision: m.Revision, Text: m.Text, Thread: m.Thread}
	})
	if out.StoppedPushes, err = stoppedPushes(c.Repo, p); err != nil {
		return out, err
	}
	if p.Queued != nil {
		out.QueuedBy = p.Queued.By.Name
	}
	for _, r := range d.Place.Reviews {
		switch {
		case !r.Approves:
			out.ChangeRequests = append(out.ChangeRequests, api.ChangeRequest{Author: r.Author, Revision: r.Revision, Time: r.Time, Answered: r.Lapsed, Blocks: r.Blocks()})
		case r.Lapsed:
			out.LapsedApprovals = append(out.LapsedApprovals, view.Approval(p, r))
		default:
			out.Approvals = append(out.Approvals, view.Approval(p, r))
		}
	}
	return out, nil
}

// lags are counts of commits, by a head and the tip of its branch.
var lags = memo.New[[2]object.ID](1<<18, func(int) int { return 0 })

// commitsBehind is what `git rev-list --count HEAD..BRANCH` gives.
func commitsBehind(repo *host.Repo, p places.Place) (int, error) {
	head, tip := p.Head, p.BranchTip(repo.Git.Snapshot())
	return lags.Get([2]object.ID{head, tip}, func() (int, error) {
		lacking, err := repo.Git.History().Range(tip, head)
		return len(lacking), err
	})
}

func printPlace(w *command.Printer, p api.PlaceDetail) {
	var queue string
	if p.Queued {
		queue = fmt.Sprintf("number %d, put there by %s", p.QueuePosition, p.QueuedBy)
	}
	w.Fields("name", p.Name, "id", p.ID, "title", p.Title, "owner", p.Owner, "state", p.State+view.NoteIf(p.Draft, " (draft)"), "reviewers", p.Reviewers, "target", p.Target, "lands on", p.LandsOn, "head", p.Head, "base", p.Base,
		"lines and files", view.DescribeSize(p.Size), "risks", p.Risks, "task", p.Task, "queue", queue, "closed by", p.ClosedBy, "reason", p.Reason, "commit", p.Commit)
	if p.Description != "" {
		w.Line("")
		view.PrintQuoted(w, p.Description)
	}
	w.Line("")
	view.Table("REVISION HEAD ACTOR TIME", func(r api.Revision) []string {
		return []string{strconv.Itoa(r.Number), view.Short(r.Head), r.Actor, view.Time(r.Time)}
	})(w, p.Revisions)
	printReviews(w, p)
	view.PrintComments(w, p.Comments)
	if len(p.Checks) > 0 {
		w.Line("")
		view.PrintChecks(w, p.Checks)
	}
	for _, push := range p.StoppedPushes {
		w.Line("\nPush %s by %s is %s, and is no part of this Place.", push.ID, push.Actor, push.Verdict)
		if push.Reason != "" {
			view.PrintQuoted(w, push.Reason)
		}
	}
	if p.LeftQueue != "" {
		w.Block("\nIt left the queue: " + p.WhyItLeft())
	}
	if len(p.Blockers) > 0 {
		w.Block("\nBlockers:\n" + strings.Join(p.Blockers, "\n"))
	}
}

func printReviews(w *command.Printer, p api.PlaceDetail) {
	var rows [][]string
	add := func(author string, revision int, says string, notes ...string) {
		rows = append(rows, []string{author, strconv.Itoa(revision), says, cmp.Or(notes...)})
	}
	for _, a := range p.Approvals {
		add(a.Author, a.Revision, "approved", view.NoteIf(!a.Counts, "does not count"))
	}
	for _, a := range p.LapsedApprovals {
		add(a.Author, a.Revision, "approved", "lapsed")
	}
	for _, r := range p.ChangeRequests {
		add(r.Author, r.Revision, "requested changes", view.NoteIf(r.Answered, "revised since"), view.NoteIf(r.Blocks, "blocks"))
	}
	if rows != nil {
		w.Line("")
		w.Table(strings.Fields("REVIEWER REVISION REVIEW NOTE"), rows)
	}
}

// stoppedPushes are those that would revise an open Place, or would have.
func stoppedPushes(repo *host.Repo, p places.Place) ([]api.Push, error) {
	if p.State != places.Open {
		return nil, nil
	}
	records, err := repo.Jailer.Pushes.StoppedAt(refs.Heads + p.Name)
	records = slices.DeleteFunc(records, func(r jailer.Record) bool { return r.Time.Before(p.Created) })
	return ops.Each(records, func(r jailer.Record) api.Push { return view.Push(repo, r) }), err
}
