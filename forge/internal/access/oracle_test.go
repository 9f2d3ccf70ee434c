package access

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
)

var ranked = []accounts.Role{none, reader, writer, maintainer}

// actorRank is the role that an actor has in effect, as an index into ranked.
func actorRank(s Subject, r *Repo) int {
	rank := func(role, ofGroup accounts.Role, isAdmin bool) int {
		if isAdmin {
			role = maintainer
		}
		return max(slices.Index(ranked, role), slices.Index(ranked, ofGroup))
	}
	switch {
	case s.Name == "", s.Agent && s.Owner == "":
		return 0
	case s.Agent:
		return min(rank(r.CallerRole, r.CallerGroupRole, false), rank(r.OwnerRole, r.OwnerGroupRole, s.OwnerAdmin), rank(writer, none, false))
	}
	return rank(r.CallerRole, r.CallerGroupRole, s.Admin)
}

// oracle states the rules a second time, with no part of the model.
func oracle(q Question) bool {
	s := q.Caller
	known := s.Name != ""
	inPerson := known && s.Run == nil
	isHuman := inPerson && !s.Agent
	itself := inPerson && q.Actor.Name == s.Name
	owner := isHuman && q.Actor.Owner == s.Name
	rank := actorRank(s, q.Repo)
	reaches := s.Run == nil || known && q.Repo.RunsHere
	return map[Permission]bool{
		Visit:       known || s.Run == nil,
		Identify:    known,
		HoldTokens:  inPerson,
		ActAsHuman:  isHuman,
		Administer:  isHuman && s.Admin,
		ViewActor:   itself || owner || isHuman && s.Admin,
		ManageActor: isHuman && (itself || owner || s.Admin),
		RunAs:       itself || owner,
		Read:        reaches && (rank >= 1 || q.Repo.Public),
		Write:       reaches && rank >= 2,
		Approve:     isHuman && rank >= 2,
		Maintain:    isHuman && rank == 3,
		Revise: reaches && (s.Run == nil || s.Run.Place == q.Place.Name) &&
			(rank == 3 || rank == 2 && q.Place.Owner == s.Name),
	}[q.Permission]
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// The questions include facts that the accounts never produce, such as an agent that is an admin.
// One Checker answers them all, so an answer remembered under too few facts fails too.
func TestModelAgreesWithOracle(t *testing.T) {
	c := newChecker(t)
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() { compareWithOracle(t, c, rand.New(rand.NewPCG(seed, 0))) })
	}
	group.Wait()
}

func compareWithOracle(t *testing.T, c *Checker, r *rand.Rand) {
	all := slices.Sorted(maps.Values(permissions))
	name := func() string { return pick(r, "", "one", "one", "two", "two") }
	flip := func() bool { return pick(r, false, true) }
	for range 750 {
		q := Question{
			Permission: pick(r, all...),
			Caller: Subject{
				Name: name(), Agent: flip(), Owner: name(), Admin: r.IntN(4) == 0, OwnerAdmin: r.IntN(4) == 0,
				Run: pick(r, nil, &Run{Place: "fix"}),
			},
			Repo: &Repo{Public: flip(), CallerRole: pick(r, ranked...), OwnerRole: pick(r, ranked...), RunsHere: flip(),
				CallerGroupRole: pick(r, none, pick(r, ranked...)), OwnerGroupRole: pick(r, none, pick(r, ranked...))},
			Place: &Place{Name: pick(r, "fix", "other"), Owner: name()},
			Actor: &Target{Name: name(), Owner: name()},
		}
		if got, err := c.Allowed(t.Context(), q); err != nil || got != oracle(q) {
			t.Errorf("%s = %v, %v for %+v, %+v, %+v, %+v", q.Permission, got, err, q.Caller, q.Repo, q.Place, q.Actor)
			return
		}
	}
}
