// Package review handles the operations with which a Place is reviewed: comments, approvals, checks and a reviewer's own marks.
package review

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/conflicts"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/places/review"
)

// Config is all that the feature can reach.
type Config struct {
	Marks   accounts.MarkStore
	Pending accounts.PendingStore
	// WarnOfIdle is nil unless the reviewer is an agent that will not start.
	WarnOfIdle func(ctx context.Context, c *host.Call, reviewer string) *fault.Error
}

type service struct{ Config }

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{config}
	return ops.Feature{Ops: slices.Concat(svc.reviewOps(), svc.pendingOps(), svc.markOps())}
}

func (svc *service) reviewOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.PlaceEditOp, svc.placeEdit, printEdited),
		ops.Handle(api.PlaceCommentOp, svc.placeComment, view.PrintNewComment),
		ops.Handle(api.PlaceResolveOp, placeResolve, func(w *command.Printer, c api.Comment) {
			w.Line("Thread %s is %sresolved.", c.ID, view.NoteIf(!c.Resolved, "not "))
		}),
		ops.Handle(api.PlaceApplyOp, placeApply, func(w *command.Printer, p api.Place) {
			w.Line("Applied the suggestion. %s is at revision %d, %s; pull before you push to it.", p.Name, p.Revision, view.Short(p.Head))
		}),
		ops.Handle(api.PlaceApproveOp, svc.placeApprove, func(w *command.Printer, a api.Approval) {
			w.Line("Approved revision %d, at %s.%s", a.Revision, view.Short(a.Head), view.NoteIf(!a.Counts, " You or your agents worked on it, so this does not count towards the policy's approvals."))
		}),
		ops.Handle(api.PlaceRequestChangesOp, svc.placeRequestChanges, func(w *command.Printer, c api.Comment) {
			w.Line("Requested changes to revision %d, in comment %s.%s", c.Revision, c.ID, view.NoteIf(c.Agent, " Only a human's request keeps a Place from landing."))
		}),
		ops.Handle(api.PlaceDismissOp, placeDismiss, func(w *command.Printer, p api.Place) { w.Line("The request no longer blocks %s.", p.Name) }),
		ops.Handle(api.PlaceCheckOp, placeCheck, view.PrintChecks),
		ops.Handle(api.PlaceConflictsOp, placeConflicts, view.Table("PLACE OWNER PATHS", func(c api.Conflict) []string { return []string{c.Place, c.Owner, strings.Join(c.Paths, ", ")} })),
	}
}

// reviewer is the caller, about to write to a Place's review. A run writes only to that of its own Place.
func reviewer(ctx context.Context, c *host.Call, in api.InPlace) (identity.Principal, error) {
	if c.Actor().Run != "" {
		if err := c.Authorize(ctx, host.Need{Permission: access.Revise, Repo: in.Repo, Place: in.Place}); err != nil {
			return identity.Principal{}, err
		}
	}
	return c.Caller(ctx)
}

// commenter is reviewer, and also lets a trigger's run speak on the Place that fired it.
func commenter(ctx context.Context, c *host.Call, in api.InPlace) (identity.Principal, error) {
	if c.FiredBy(in.Place) {
		return c.Caller(ctx)
	}
	return reviewer(ctx, c, in)
}

func (svc *service) placeComment(ctx context.Context, c *host.Call, in api.PlaceComment) (api.Comment, error) {
	if in.ReplyTo != "" && (in.Path != "" || in.Line > 0) {
		return api.Comment{}, fault.New(fault.Usage, "a reply is on the line of its thread").Hint("leave out --path and --line, or --reply-to")
	}
	caller, err := commenter(ctx, c, in.InPlace)
	if err != nil {
		return api.Comment{}, err
	}
	comment := places.Comment{
		ID: caller.Once, Time: time.Now().UTC(), Text: in.Text, ReplyTo: in.ReplyTo,
		Position: places.Position{Path: in.Path, Line: in.Line, Old: in.Side == "old"},
	}
	if in.Pending {
		return svc.addPending(ctx, c, in, comment)
	}
	remark, err := review.AddComment(ctx, c.Repo.Places, caller, in.Place, in.Revision, comment)
	return view.Comment(remark), err
}

func placeResolve(ctx context.Context, c *host.Call, in api.PlaceResolve) (api.Comment, error) {
	caller, err := reviewer(ctx, c, in.InPlace)
	if err != nil {
		return api.Comment{}, err
	}
	remark, err := review.Resolve(ctx, c.Repo.Places, caller, in.Place, in.Comment, !in.Undo)
	return view.Comment(remark), err
}

func (svc *service) placeApprove(ctx context.Context, c *host.Call, in api.PlaceApprove) (api.Approval, error) {
	sent, err := svc.submitVerdict(ctx, c, in.InPlace, review.Verdict{Approves: true, Text: in.Text, Head: in.Head})
	if err != nil {
		return api.Approval{}, err
	}
	sent.Review.Ignored, err = review.NewTally(c.Repo.Places, c.Repo.Places.Policy()).Excludes(ctx, &sent.Place, sent.Review.Author)
	return view.Approval(sent.Place, sent.Review), err
}

func (svc *service) placeRequestChanges(ctx context.Context, c *host.Call, in api.PlaceRequestChanges) (api.Comment, error) {
	if at := c.Repo.Git.Snapshot(); at.Follows() {
		return api.Comment{}, fault.New(fault.Denied, "this forge follows the repository, and a request for changes made here would not keep the Place from landing").
			Hint("say it with `place comment`; to stop the Place, ask %s", at.Home().Maintainer())
	}
	sent, err := svc.submitVerdict(ctx, c, in.InPlace, review.Verdict{Text: in.Text, Head: in.Head})
	return view.Comment(review.CommentView{PostedComment: places.PostedComment{Comment: sent.Comment, Kind: places.KindRequestChanges, Author: c.Actor()}}), err
}

func placeApply(ctx context.Context, c *host.Call, in api.PlaceApply) (api.Place, error) {
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		return review.Apply(ctx, c.Repo.Places, caller, in.Place, in.Comment)
	})
}

func placeDismiss(ctx context.Context, c *host.Call, in api.PlaceDismiss) (api.Place, error) {
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		return review.Dismiss(ctx, c.Repo.Places, caller, in.Place, in.Reviewer)
	})
}

func placeCheck(ctx context.Context, c *host.Call, in api.PlaceCheck) ([]api.Check, error) {
	if _, err := reviewer(ctx, c, in.InPlace); err != nil {
		return nil, err
	}
	if p, _ := c.Repo.Places.Find(in.Place); p.Remote() { // this would run another forge's code
		if err := c.Authorize(ctx, host.Need{Permission: access.Maintain, Repo: in.Repo}); err != nil {
			return nil, err
		}
	}
	if c.Actor().Run != "" && !in.NoWait {
		return nil, fault.New(fault.Denied, "a run cannot wait for checks, which may need its slot, and do not see its work until it ends").
			Hint("run their commands yourself, or add --no-wait")
	}
	p, err := c.Repo.Checks.Ask(ctx, in.Place, in.Again, !in.NoWait)
	if err != nil {
		return nil, err
	}
	d, err := report.Describe(ctx, c.Repo.Places, c.Repo.Checks, c.Repo.Queue, p)
	return ops.Each(d.Checks, view.Check), err
}

func placeConflicts(ctx context.Context, c *host.Call, in api.PlaceConflicts) ([]api.Conflict, error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return nil, err
	}
	found, err := conflicts.List(ctx, c.Repo.Places, p, ops.Reach(in.Page))
	return ops.Each(ops.PageOf(found, in.Page), func(found conflicts.Conflict) api.Conflict {
		return api.Conflict{Place: found.Branch, Trunk: found.Branch == c.Repo.Git.Snapshot().Trunk(), Owner: found.Owner, Paths: found.Paths}
	}), err
}
