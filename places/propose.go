package places

import (
	"context"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Proposal is an edit to one file of the trunk, which the forge commits for a caller who has no clone.
type Proposal struct {
	Name, Title string // of the new Place. The title is also the commit's message
	Path        string
	Edit        func(trunk object.ID) (content []byte, err error)
}

// Propose opens a Place with the edit. The Jailer judges it as the caller's push.
func (s *Store) Propose(ctx context.Context, by identity.Principal, proposal Proposal) (Place, error) {
	return chain.Retry(func() (Place, error) {
		trunk := s.Repo.Snapshot().TrunkTip()
		if trunk.IsZero() {
			return Place{}, fault.New(fault.Conflict, "the repository has no trunk yet").Hint("push or import its first commit")
		}
		content, err := proposal.Edit(trunk)
		if err != nil {
			return Place{}, err
		}
		objects := s.Repo.NewQuarantine()
		defer objects.Close()
		head, err := change.CommitFile(objects, by.Signer, trunk, proposal.Path, content, proposal.Title+"\n")
		if err != nil {
			return Place{}, err
		}
		outcome, err := s.apply(ctx, pushRequest{kind: KindOpen, by: by,
			Push: Push{Objects: objects, Title: proposal.Title, Updates: []refs.Update{{Ref: refs.Heads + proposal.Name, New: head}}}})
		if err != nil {
			return Place{}, err
		}
		return outcome.Places[0], nil
	})
}
