package ops

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/queue"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs/object"
)

func (c Call) placeShow(ctx context.Context, in api.InPlace) (out api.PlaceDetail, err error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return out, err
	}
	d, err := report.Describe(ctx, c.Repo.Places, c.Repo.Checks, c.Repo.Queue, p)
	if err != nil {
		return out, err
	}
	out = api.PlaceDetail{
		Place: c.placeOf(d.Policy, p), Size: placeSize(d.Summary), Risks: each(d.Risks, risk.Kind.String),
		Comments: each(d.Comments, commentOf), Checks: each(d.Checks, checkOf), ApprovalsNeeded: d.Policy.Approvals,
		Findings: d.Findings, QueuePosition: d.Position, LeftQueue: c.named(p.LeftQueue),
		Blockers: each(d.Blockers, func(b queue.Blocker) string { return c.named(b.String()) }),
		Obstacles: each(d.Blockers, func(b queue.Blocker) api.Obstacle {
			return api.Obstacle{Message: b.Cause, Hint: fault.Repo.In(&b.Error, c.Repo.Name).Next}
		}),
		Revisions: each(d.Revisions, func(r places.Revision) api.Revision {
			return api.Revision{Number: r.Number, Head: hash(r.Head), Base: hash(r.Base), Actor: r.Actor.Name, Run: r.Actor.Run, Push: r.Push, Time: r.Time}
		}),
	}
	if out.StoppedPushes, err = c.stoppedPushes(p); err != nil {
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
			out.LapsedApprovals = append(out.LapsedApprovals, approvalOf(p, r))
		default:
			out.Approvals = append(out.Approvals, approvalOf(p, r))
		}
	}
	return out, nil
}

// lags are counts of commits, by a head and a trunk tip.
var lags = memo.New[[2]object.ID](1<<18, func(int) int { return 0 })

// commitsBehind is what `git rev-list --count HEAD..TRUNK` gives.
func (c Call) commitsBehind(head object.ID) (int, error) {
	trunk := c.Repo.Git.Snapshot().TrunkTip()
	return lags.Get([2]object.ID{head, trunk}, func() (int, error) {
		lacking, err := c.Repo.Git.History().Range(trunk, head)
		return len(lacking), err
	})
}

func placeSize(s report.Summary) api.Size {
	return api.Size{Files: s.Files, Added: s.Added, Deleted: s.Deleted}
}

func describeSize(s api.Size) string {
	return fmt.Sprintf("+%d -%d in %d", s.Added, s.Deleted, s.Files)
}

func approvalOf(p places.Place, r places.Review) api.Approval {
	return api.Approval{Author: r.Author, Revision: r.Revision, Head: hash(r.Head), Time: r.Time, Counts: p.Counts(r)}
}

func commentOf(r review.CommentView) api.Comment {
	out := api.Comment{ID: r.ID, Author: r.Author.Name, Agent: !r.Author.Human(), Run: r.Author.Run, Time: r.Time, Text: r.Text, Kind: r.Kind,
		Revision: r.Revision, ReplyTo: r.ReplyTo, Path: r.Path, Line: r.Line, Quote: r.Quote, Outdated: r.Outdated,
		Resolved: r.ResolvedBy != "", ResolvedBy: r.ResolvedBy}
	if r.Old {
		out.Side = "old"
	} else if r.Path != "" {
		out.Side = "new"
	}
	return out
}

func checkOf(r checks.Report) api.Check {
	return api.Check{Name: r.Name, Run: r.Run, State: string(r.State), ExitCode: r.ExitCode, Reason: r.Reason(), Output: r.Output,
		Seconds: r.Seconds, Time: r.Time, Tree: hash(r.Tree), Reused: r.Reused, Stale: r.Stale}
}

func printPlace(w *command.Printer, p api.PlaceDetail) {
	var queue string
	if p.Queued {
		queue = fmt.Sprintf("number %d, put there by %s", p.QueuePosition, p.QueuedBy)
	}
	w.Fields("name", p.Name, "id", p.ID, "title", p.Title, "owner", p.Owner, "state", p.State, "head", p.Head, "base", p.Base,
		"lines and files", describeSize(p.Size), "risks", p.Risks, "task", p.Task, "queue", queue, "closed by", p.ClosedBy, "reason", p.Reason, "commit", p.Commit)
	w.Line("")
	table("REVISION HEAD ACTOR TIME", func(r api.Revision) []string {
		return []string{strconv.Itoa(r.Number), short(r.Head), r.Actor, when(r.Time)}
	})(w, p.Revisions)
	printReviews(w, p)
	printComments(w, p.Comments)
	if len(p.Checks) > 0 {
		w.Line("")
		printChecks(w, p.Checks)
	}
	for _, push := range p.StoppedPushes {
		w.Line("\nPush %s by %s is %s, and is no part of this Place.", push.ID, push.Actor, push.Verdict)
		if push.Reason != "" {
			printQuoted(w, push.Reason)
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
		add(a.Author, a.Revision, "approved", noteIf(!a.Counts, "does not count"))
	}
	for _, a := range p.LapsedApprovals {
		add(a.Author, a.Revision, "approved", "lapsed")
	}
	for _, r := range p.ChangeRequests {
		add(r.Author, r.Revision, "requested changes", noteIf(r.Answered, "revised since"), noteIf(r.Blocks, "blocks"))
	}
	if rows != nil {
		w.Line("")
		w.Table(strings.Fields("REVIEWER REVISION REVIEW NOTE"), rows)
	}
}

func noteIf(holds bool, note string) string {
	if holds {
		return note
	}
	return ""
}

func printComments(w *command.Printer, comments []api.Comment) {
	for _, c := range comments {
		var about string
		switch {
		case c.ReplyTo != "":
			about = " in reply to " + c.ReplyTo
		case c.Path != "":
			about = " on " + c.Path + noteIf(c.Line > 0, ":"+strconv.Itoa(c.Line)) + noteIf(c.Side == "old", " of the base") + noteIf(c.Outdated, ", outdated")
		case c.Kind != places.KindComment:
			about = " with " + c.Kind
		}
		w.Line("\nComment %s by %s, %s%s%s", c.ID, c.Author, when(c.Time), about, noteIf(c.Resolved, ", resolved"))
		if c.Quote != "" && c.ReplyTo == "" {
			w.Block("  > " + c.Quote)
		}
		printQuoted(w, c.Text)
	}
}

// printQuoted marks each line of a user's text, so that none can pass for the forge's own.
func printQuoted(w *command.Printer, text string) {
	w.Block("  | " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  | "))
}

func printChecks(w *command.Printer, list []api.Check) {
	table("CHECK STATE SECONDS NOTE", func(c api.Check) []string {
		return []string{c.Name, c.State, noteIf(!c.Time.IsZero(), fmt.Sprintf("%.1f", c.Seconds)), cmp.Or(noteIf(c.Stale, "on an earlier trunk"), c.Reason)}
	})(w, list)
	for _, c := range list {
		if c.State == string(checks.Failed) && c.Output != "" {
			w.Line("\nOutput of %s:", c.Name)
			printQuoted(w, c.Output)
		}
	}
}
