package review

import (
	"cmp"
	"context"
	"reflect"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
)

func (svc *service) placeEdit(ctx context.Context, c *host.Call, in api.PlaceEdit) (api.Place, error) {
	edit := places.Edit{Title: in.Title, Owner: in.Owner, Request: in.Reviewers, Unrequest: in.RemoveReviewers}
	if in.Description != "" || in.NoDescription {
		edit.Description = &in.Description
	}
	if in.Draft || in.Ready {
		edit.Draft = &in.Draft
	}
	switch {
	case in.Draft && in.Ready:
		return api.Place{}, fault.New(fault.Usage, "--draft and --ready contradict each other").Hint("give only one of the two")
	case in.Description != "" && in.NoDescription:
		return api.Place{}, fault.New(fault.Usage, "--description and --no-description contradict each other").Hint("give only one of the two")
	case in.Target == "" && reflect.ValueOf(edit).IsZero():
		return api.Place{}, fault.New(fault.Usage, "nothing to change is given").Hint("give --title, --description, --target, --draft, --ready, --owner or --reviewer")
	}
	var idle []*fault.Error
	for _, name := range in.Reviewers { // asked first, since the request itself counts towards an agent's limits
		if why := svc.WarnOfIdle(ctx, c, name); why != nil {
			idle = append(idle, why)
		}
	}
	p, err := view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		return edit.Apply(ctx, c.Repo.Places, caller, in.Place, in.Target)
	})
	if err != nil {
		return p, err
	}
	for _, why := range idle {
		notice.Warn(ctx, why)
	}
	return p, nil
}

func printEdited(w *command.Printer, p api.Place) {
	w.Line("The Place %s, owned by %s, is %s for %s: %s", p.Name, p.Owner, cmp.Or(view.NoteIf(p.Draft, "a draft"), p.State), p.Target, p.Title)
}
