package ops

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/conflicts"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/places/review"
)

func reviewOps() []op {
	return slices.Concat([]op{
		Handle(api.PlaceCommentOp, Call.placeComment, printNewComment),
		Handle(api.PlaceResolveOp, Call.placeResolve, func(w *command.Printer, c api.Comment) {
			w.Line("Thread %s is %sresolved.", c.ID, noteIf(!c.Resolved, "not "))
		}),
		Handle(api.PlaceApproveOp, Call.placeApprove, func(w *command.Printer, a api.Approval) {
			w.Line("Approved revision %d, at %s.%s", a.Revision, short(a.Head), noteIf(!a.Counts, " It is your own Place, so this does not count towards the policy's approvals."))
		}),
		Handle(api.PlaceRequestChangesOp, Call.placeRequestChanges, func(w *command.Printer, c api.Comment) {
			w.Line("Requested changes to revision %d, in comment %s.%s", c.Revision, c.ID, noteIf(c.Agent, " Only a human's request keeps a Place from landing."))
		}),
		Handle(api.PlaceDismissOp, Call.placeDismiss, func(w *command.Printer, p api.Place) { w.Line("The request no longer blocks %s.", p.Name) }),
		Handle(api.PlaceCheckOp, Call.placeCheck, printChecks),
		Handle(api.PlaceConflictsOp, Call.placeConflicts, table("PLACE OWNER PATHS", func(c api.Conflict) []string { return []string{c.Place, c.Owner, strings.Join(c.Paths, ", ")} })),
	}, inboxOps(), taskOps())
}

func printNewComment(w *command.Printer, c api.Comment) { w.Line("Added comment %s.", c.ID) }

// reviewer is the caller, about to write to a Place's review. A run writes only to that of its own Place.
func (c Call) reviewer(ctx context.Context, in api.InPlace) (identity.Principal, error) {
	if c.Actor().Run != "" {
		if err := c.Authorize(ctx, core.Need{Permission: access.Revise, Repo: in.Repo, Place: in.Place}); err != nil {
			return identity.Principal{}, err
		}
	}
	return c.Caller(ctx)
}

func (c Call) placeComment(ctx context.Context, in api.PlaceComment) (api.Comment, error) {
	if in.ReplyTo != "" && (in.Path != "" || in.Line > 0) {
		return api.Comment{}, fault.New(fault.Usage, "a reply is on the line of its thread").Hint("leave out --path and --line, or --reply-to")
	}
	caller, err := c.reviewer(ctx, in.InPlace)
	if err != nil {
		return api.Comment{}, err
	}
	remark, err := review.AddComment(ctx, c.Repo.Places, caller, in.Place, in.Revision, places.Comment{
		ID: caller.Once, Time: time.Now().UTC(), Text: in.Text, ReplyTo: in.ReplyTo,
		Position: places.Position{Path: in.Path, Line: in.Line, Old: in.Side == "old"},
	})
	return commentOf(remark), err
}

func (c Call) placeResolve(ctx context.Context, in api.PlaceResolve) (api.Comment, error) {
	caller, err := c.reviewer(ctx, in.InPlace)
	if err != nil {
		return api.Comment{}, err
	}
	remark, err := review.Resolve(ctx, c.Repo.Places, caller, in.Place, in.Comment, !in.Undo)
	return commentOf(remark), err
}

func (c Call) placeApprove(ctx context.Context, in api.PlaceApprove) (api.Approval, error) {
	caller, err := c.reviewer(ctx, in.InPlace)
	if err != nil {
		return api.Approval{}, err
	}
	sent, err := review.Submit(ctx, c.Repo.Places, caller, in.Place, review.Verdict{Approves: true, Text: in.Text, Head: in.Head})
	return approvalOf(sent.Place, sent.Review), err
}

func (c Call) placeRequestChanges(ctx context.Context, in api.PlaceRequestChanges) (api.Comment, error) {
	caller, err := c.reviewer(ctx, in.InPlace)
	if err != nil {
		return api.Comment{}, err
	}
	sent, err := review.Submit(ctx, c.Repo.Places, caller, in.Place, review.Verdict{Text: in.Text, Head: in.Head})
	if err == nil && c.Repo.Follows() {
		notice.Warn(ctx, fault.New(fault.Conflict, "this request reaches the repository's home as a comment, and does not keep the Place from landing").
			Hint("to stop it, ask %s", c.Repo.Git.Snapshot().Home().Maintainer()))
	}
	return commentOf(review.CommentView{PostedComment: places.PostedComment{Comment: sent.Comment, Kind: places.KindRequestChanges, Author: caller.Actor}}), err
}

func (c Call) placeDismiss(ctx context.Context, in api.PlaceDismiss) (api.Place, error) {
	return c.changePlace(ctx, func(caller identity.Principal) (places.Place, error) {
		return review.Dismiss(ctx, c.Repo.Places, caller, in.Place, in.Reviewer)
	})
}

func (c Call) placeCheck(ctx context.Context, in api.PlaceCheck) ([]api.Check, error) {
	if _, err := c.reviewer(ctx, in.InPlace); err != nil {
		return nil, err
	}
	if p, _ := c.Repo.Places.Find(in.Place); p.Remote() { // this would run another forge's code
		if err := c.Authorize(ctx, core.Need{Permission: access.Maintain, Repo: in.Repo}); err != nil {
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
	return each(d.Checks, checkOf), err
}

func (c Call) placeConflicts(ctx context.Context, in api.PlaceConflicts) ([]api.Conflict, error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return nil, err
	}
	found, err := conflicts.List(ctx, c.Repo.Places, p, reach(in.Page))
	return each(pageOf(found, in.Page), func(c conflicts.Conflict) api.Conflict {
		return api.Conflict{Place: c.Branch, Trunk: c.Owner == "", Owner: c.Owner, Paths: c.Paths}
	}), err
}
