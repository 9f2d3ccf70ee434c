package view

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/places/review"
)

// ChangePlace does something to a Place as the caller.
func ChangePlace(ctx context.Context, c *host.Call, change func(identity.Principal) (places.Place, error)) (api.Place, error) {
	caller, err := c.Caller(ctx)
	if err != nil {
		return api.Place{}, err
	}
	p, err := change(caller)
	return Place(c.Repo, c.Repo.Places.Policy(), p), err
}

// Place is a Place as callers see it.
func Place(repo *host.Repo, needs *places.Policy, p places.Place) api.Place {
	at := repo.Git.Snapshot()
	return api.Place{Target: p.TargetName(at), LandsOn: NoteIf(p.Stacked(), p.Branch(at)),
		ID: p.ID, Name: p.Name, Title: p.Title, Owner: p.Owner, State: string(p.State), Head: Hash(p.Head), Base: Hash(p.Base),
		Revision: p.Revision, Created: p.Created, Updated: p.Updated, ClosedBy: p.ClosedBy, Reason: p.Reason, Commit: Hash(p.Commit),
		Task: p.Task, Draft: p.Draft, Unattended: p.Unattended, Queued: p.Queued != nil, CheckState: string(repo.Checks.State(needs, &p)), FailedChecks: checks.Failures(needs, &p)}
}

// Size is the size of a change as callers see it.
func Size(s report.Summary) api.Size {
	return api.Size{Files: s.Files, Added: s.Added, Deleted: s.Deleted}
}

// DescribeSize fits a change's size into a table's cell.
func DescribeSize(s api.Size) string {
	return fmt.Sprintf("+%d -%d in %d", s.Added, s.Deleted, s.Files)
}

// Approval is an approving review as callers see it.
func Approval(p places.Place, r places.Review) api.Approval {
	return api.Approval{Author: r.Author, Revision: r.Revision, Head: Hash(r.Head), Time: r.Time, Counts: p.Counts(r)}
}

// Comment is a comment as callers see it.
func Comment(r review.CommentView) api.Comment {
	out := api.Comment{ID: r.ID, Author: r.Author.Name, Agent: !r.Author.Human(), Run: r.Author.Run, Time: r.Time, Text: r.Text, Kind: r.Kind,
		Revision: r.Revision, ReplyTo: r.ReplyTo, Path: r.Path, Line: r.Line, Quote: r.Quote, Outdated: r.Outdated,
		Resolved: r.ResolvedBy != "", ResolvedBy: r.ResolvedBy}
	if s := r.Suggestion; s != nil {
		out.Suggestion = &api.Suggestion{Old: s.Replaces, New: s.Lines, Remark: s.Remark, Fits: s.Fits, AppliedIn: s.AppliedIn}
	}
	if r.Old {
		out.Side = "old"
	} else if r.Path != "" {
		out.Side = "new"
	}
	return out
}

// Check is a check's result as callers see it.
func Check(r checks.Report) api.Check {
	return api.Check{Name: r.Name, Run: r.Run, State: string(r.State), ExitCode: r.ExitCode, Reason: cmp.Or(r.WhyWaiting, r.Reason()), Output: r.Output,
		Seconds: r.Seconds, Time: r.Time, Tree: Hash(r.Tree), Reused: r.Reused, Stale: r.Stale, Reporter: r.Reporter, Commit: Hash(r.Commit), Ref: r.Ref, URL: r.URL,
		Images: Images(r.Images)}
}

// Images describes the images of a run or a check.
func Images(used []places.Image) (all []api.Image) {
	for _, image := range used {
		all = append(all, api.Image(image))
	}
	return all
}

// PrintComments prints comments with their text quoted.
func PrintComments(w *command.Printer, comments []api.Comment) {
	for _, c := range comments {
		var about string
		switch {
		case c.ReplyTo != "":
			about = " in reply to " + c.ReplyTo
		case c.Path != "":
			about = " on " + c.Path + NoteIf(c.Line > 0, ":"+strconv.Itoa(c.Line)) + NoteIf(c.Side == "old", " of the base") + NoteIf(c.Outdated, ", outdated")
		case c.Kind != places.KindComment:
			about = " with " + c.Kind
		}
		w.Line("\nComment %s by %s, %s%s%s", c.ID, c.Author, Time(c.Time), about, NoteIf(c.Resolved, ", resolved"))
		if c.Quote != "" && c.ReplyTo == "" {
			w.Block("  > " + c.Quote)
		}
		PrintQuoted(w, c.Text)
	}
}

// PrintChecks prints a table of checks, and the output of those that failed.
func PrintChecks(w *command.Printer, list []api.Check) {
	Table("CHECK STATE SECONDS NOTE", func(c api.Check) []string {
		cause, _, _ := strings.Cut(c.Reason, "\n")
		return []string{c.Name, c.State, NoteIf(!c.Time.IsZero(), fmt.Sprintf("%.1f", c.Seconds)), cmp.Or(NoteIf(c.Stale, "its target has moved"), cause)}
	})(w, list)
	for _, c := range list {
		if strings.Contains(c.Reason, "\n") { // its hint, for which a row has no room
			w.Block("\n" + c.Name + ": " + c.Reason)
		}
		if c.State == string(checks.Failed) && c.Output != "" {
			w.Line("\nOutput of %s:", c.Name)
			PrintQuoted(w, c.Output)
		}
	}
}

// PrintNewComment confirms a new comment.
func PrintNewComment(w *command.Printer, c api.Comment) {
	w.Line("Added comment %s.%s", c.ID, NoteIf(c.Pending, " Only you see it, until `place submit`, `place approve` or `place request-changes`."))
}
