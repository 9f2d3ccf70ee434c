package peering

import (
	"context"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/places/peer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Salvage follows an adoption. It takes the comments and episodes from the old home's versions of the
// chains that unsent work had hidden, as if that forge offered them.
func Salvage(ctx context.Context, repo Repo, hidden map[string]object.ID) error {
	offer := peer.Offer{Records: repo.Git, Keyring: func(_ context.Context, q identity.Query) (identity.Principal, error) {
		return identity.Principal{Profile: Profile(q.Actor), Signer: repo.Forge}, nil
	}}
	for ref, tip := range hidden {
		take := func(ctx context.Context, offer peer.Offer) error { return peer.TakePlaces(ctx, repo.Places, offer) }
		links, _, err := peer.Comments(repo.Git, refs.Update{Ref: ref, New: tip})
		if ref == memory.Ref && !tip.IsZero() {
			take = repo.Memory.Take
			links, err = repo.Git.History().Range(tip, repo.Git.Snapshot().Get(ref))
		}
		for i := 0; i < len(links) && err == nil; i++ {
			offer.Links = links[i : i+1]
			// What only a home may write is refused, and the forge's own episodes are written anew.
			if err = take(ctx, offer); fault.KindOf(err) != fault.Internal && !mayPass(err) {
				err = nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
