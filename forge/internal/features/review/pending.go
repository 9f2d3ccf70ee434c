package review

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/review"
)

func (svc *service) pendingOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.PlaceSubmitOp, svc.placeSubmit, func(w *command.Printer, sent []api.Comment) {
			w.Line("Published your review, with %d comment%s.", len(sent), view.NoteIf(len(sent) > 1, "s"))
		}),
		ops.Handle(api.PlacePendingOp, svc.placePending, view.PrintComments),
		ops.Handle(api.PlaceWithdrawOp, svc.placeWithdraw, func(w *command.Printer, c api.Comment) { w.Line("Deleted the pending comment %s.", c.ID) }),
	}
}

// pendingReview is what the caller has written on a Place, and not published yet.
type pendingReview struct {
	by       identity.Principal
	place    places.Place
	key      accounts.Commenter
	comments []places.Comment
}

func (svc *service) loadPending(ctx context.Context, c *host.Call, in api.InPlace) (r pendingReview, err error) {
	if r.by, err = commenter(ctx, c, in); err != nil {
		return r, err
	}
	if r.place, err = c.Repo.Places.Find(in.Place); err != nil {
		return r, err
	}
	r.key = accounts.Commenter{Viewer: viewer(c, r.place), Run: r.by.Run}
	stored, err := svc.Pending.List(ctx, r.key)
	if err != nil {
		return r, err
	}
	r.comments = make([]places.Comment, len(stored))
	for i, encoded := range stored {
		if err := json.Unmarshal(encoded, &r.comments[i]); err != nil {
			return r, err
		}
	}
	r.comments, err = review.Unpublished(c.Repo.Places, r.place, r.comments)
	return r, err
}

// dropPublished cannot fail the call, whose work is done. What it leaves behind is never listed or published again.
func (svc *service) dropPublished(ctx context.Context, r pendingReview) {
	_ = svc.Pending.Remove(context.WithoutCancel(ctx), r.key, ops.Each(r.comments, func(c places.Comment) string { return c.ID })...)
}

func (r pendingReview) published(c places.Comment) api.Comment {
	return view.Comment(review.CommentView{PostedComment: places.PostedComment{Comment: c, Kind: places.KindComment, Author: r.by.Actor}})
}

func (r pendingReview) unpublished(c places.Comment) api.Comment {
	out := r.published(c)
	out.Pending = true
	return out
}

func (svc *service) addPending(ctx context.Context, c *host.Call, in api.PlaceComment, comment places.Comment) (api.Comment, error) {
	r, err := svc.loadPending(ctx, c, in.InPlace)
	if err != nil {
		return api.Comment{}, err
	}
	if comment, err = review.Prepare(ctx, c.Repo.Places, r.by, r.place, in.Revision, comment); err != nil {
		return api.Comment{}, err
	}
	size := len(comment.Text)
	for _, earlier := range r.comments {
		size += len(earlier.Text)
	}
	if len(r.comments) >= review.MaxPending || size > review.MaxPendingBytes {
		return api.Comment{}, fault.New(fault.Limit, "a review can have up to %d pending comments, of %d KiB in all", review.MaxPending, review.MaxPendingBytes>>10).
			Hint("publish those that you have with `place submit {repo} %s`", r.place.Name)
	}
	encoded, err := json.Marshal(comment)
	if err != nil {
		return api.Comment{}, err
	}
	return r.unpublished(comment), svc.Pending.Add(ctx, r.key, comment.ID, encoded)
}

func (svc *service) placePending(ctx context.Context, c *host.Call, in api.InReview) ([]api.Comment, error) {
	r, err := svc.loadPending(ctx, c, in.InPlace)
	return ops.Each(r.comments, r.unpublished), err
}

func (svc *service) placeWithdraw(ctx context.Context, c *host.Call, in api.PlaceWithdraw) (api.Comment, error) {
	r, err := svc.loadPending(ctx, c, in.InPlace)
	if err != nil {
		return api.Comment{}, err
	}
	at := slices.IndexFunc(r.comments, func(c places.Comment) bool { return strings.EqualFold(c.ID, in.Comment) })
	if at < 0 {
		return api.Comment{}, fault.New(fault.NotFound, "you have no pending comment with that ID on %s", r.place.Name).Hint("`place pending {repo} %s` lists them", r.place.Name)
	}
	return r.unpublished(r.comments[at]), svc.Pending.Remove(ctx, r.key, r.comments[at].ID)
}

func (svc *service) placeSubmit(ctx context.Context, c *host.Call, in api.InReview) ([]api.Comment, error) {
	r, err := svc.loadPending(ctx, c, in.InPlace)
	if err != nil {
		return nil, err
	}
	if len(r.comments) == 0 {
		return nil, fault.New(fault.Conflict, "you have no pending comments on %s", r.place.Name).Hint("add some with `place comment {repo} %s TEXT --pending`", r.place.Name)
	}
	if _, err := review.Publish(ctx, c.Repo.Places, r.by, r.place.ID, r.comments); err != nil {
		return nil, err
	}
	svc.dropPublished(ctx, r)
	return ops.Each(r.comments, r.published), nil
}

// submitVerdict publishes the caller's pending comments with their verdict.
func (svc *service) submitVerdict(ctx context.Context, c *host.Call, in api.InPlace, verdict review.Verdict) (review.Submitted, error) {
	if _, err := reviewer(ctx, c, in); err != nil { // a run may comment on more Places than it may judge
		return review.Submitted{}, err
	}
	r, err := svc.loadPending(ctx, c, in)
	if err != nil {
		return review.Submitted{}, err
	}
	verdict.Comments = r.comments
	sent, err := review.Submit(ctx, c.Repo.Places, r.by, r.place.ID, verdict)
	if err != nil {
		return sent, err
	}
	svc.dropPublished(ctx, r)
	return sent, nil
}
