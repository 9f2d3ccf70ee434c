package places

import (
	"context"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
)

func placeUpdate(ctx context.Context, c *host.Call, in api.InPlace) (api.Place, error) {
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		return c.Repo.Places.Update(ctx, caller, in.Place)
	})
}

func placeBackport(ctx context.Context, c *host.Call, in api.PlaceBackport) (api.PlaceDetail, error) {
	return openAndShow(ctx, c, in.InRepo, func(caller identity.Principal) (places.Place, error) {
		return c.Repo.Places.Backport(ctx, caller, in.Place, in.Branch)
	})
}

func placeRevert(ctx context.Context, c *host.Call, in api.InPlace) (api.PlaceDetail, error) {
	return openAndShow(ctx, c, in.InRepo, func(caller identity.Principal) (places.Place, error) {
		return c.Repo.Places.Revert(ctx, caller, in.Place)
	})
}

func openAndShow(ctx context.Context, c *host.Call, repo api.InRepo, open func(identity.Principal) (places.Place, error)) (api.PlaceDetail, error) {
	opened, err := view.ChangePlace(ctx, c, open)
	if err != nil {
		return api.PlaceDetail{}, err
	}
	return placeShow(ctx, c, api.InPlace{InRepo: repo, Place: opened.ID})
}
