package places

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
)

// selectPlaces lists the Places that pass every filter, up to the end of the page that is asked for.
func selectPlaces(ctx context.Context, repo *host.Repo, needs *places.Policy, in api.PlaceList) ([]places.Place, error) {
	at, match, wanted := repo.Git.Snapshot(), strings.ToLower(in.Match), ops.Reach(in.Page)
	isReviewer := func(name string) bool { return strings.EqualFold(name, in.Reviewer) }
	keep := func(p *places.Place) bool {
		return (match == "" || strings.Contains(strings.ToLower(p.Name+"\n"+p.Title), match)) &&
			(in.Owner == "" || strings.EqualFold(p.Owner, in.Owner)) &&
			(in.Target == "" || p.TargetName(at) == in.Target || p.Branch(at) == in.Target) &&
			(in.Reviewer == "" || slices.ContainsFunc(p.Reviewers, isReviewer) || slices.ContainsFunc(p.Reviews, func(r places.Review) bool { return isReviewer(r.Author) })) &&
			(in.Checks == "" || string(repo.Checks.State(needs, p)) == in.Checks)
	}
	state := places.State(in.State)
	switch {
	case state == places.Open:
		return repo.Places.Select(wanted, keep)
	case in.Checks != "":
		return nil, fault.New(fault.Usage, "--checks selects among open Places only").Hint("leave --state out")
	case in.State == "all":
		state = ""
	}
	// Closed Places are on disk, so no more of them are read than it takes to fill the page.
	for limit := max(wanted, 1); ctx.Err() == nil; limit *= 4 {
		list, err := repo.Places.List(state, limit)
		exhausted := len(list) < limit
		if list = slices.DeleteFunc(list, func(p places.Place) bool { return !keep(&p) }); err != nil || exhausted || len(list) >= wanted {
			return list[:min(len(list), wanted)], err
		}
	}
	return nil, context.Cause(ctx)
}
