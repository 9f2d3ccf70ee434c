package peer

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Keep names the refs that stay local on a follower for the sake of a Place's chain: a branch goes
// with its chain, and an open Place that the home has not let in stays here to be revised.
func Keep(s *places.Store, ref string, waiting bool, home *refs.Snapshot) ([]string, error) {
	tip := s.Repo.Snapshot().Get(ref)
	if !strings.HasPrefix(ref, places.RefPrefix) || tip.IsZero() {
		return nil, nil
	}
	op, err := places.ReadOperation(s.Repo, tip)
	branch := refs.Heads + op.Place.Name
	if err != nil || op.Place.State != places.Open {
		return nil, err
	}
	unheardOf := home.Get(ref).IsZero() && home.Get(branch).IsZero() && home.Get(refs.Heads+s.Repo.Snapshot().Home().Alias+"/"+op.Place.Name).IsZero()
	if waiting || unheardOf {
		return []string{ref, branch}, nil
	}
	return nil, nil
}

// Comments lists the links of a Place's chain that hold a comment, oldest first.
func Comments(src object.Source, u refs.Update) (links []object.ID, ids []string, err error) {
	ops, err := places.OperationsOf(src, refs.Update{Ref: u.Ref, New: u.New})
	for _, op := range ops {
		if op.Comment != nil {
			links, ids = append(links, op.Place.Tip()), append(ids, op.Comment.ID)
		}
	}
	return links, ids, err
}

// DropsComments reports whether an update replaces a Place's chain by one that lacks some of its comments.
func DropsComments(src object.Source, u refs.Update) bool {
	_, had, _ := Comments(src, refs.Update{Ref: u.Ref, New: u.Old}) // what cannot be read cannot be sent either
	_, has, _ := Comments(src, u)
	slices.Sort(has)
	return slices.ContainsFunc(had, func(id string) bool {
		_, found := slices.BinarySearch(has, id)
		return !found
	})
}
