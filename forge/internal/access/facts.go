package access

import (
	"fmt"
	"strings"

	fga "github.com/openfga/go-sdk"
)

// facts is a question with its names taken out. All that OpenFGA is told derives from it, so two
// questions with equal facts have the same answer.
type facts struct {
	permission Permission

	known, agent, admin, run bool
	owned, ownerAdmin        bool

	repo                  Repo
	ownsPlace, runsAtHome bool
	isTarget, ownsTarget  bool
}

func factsOf(q Question) (facts, error) {
	caller := q.Caller
	f := facts{
		permission: q.Permission,
		known:      caller.Name != "", agent: caller.Agent, admin: caller.Admin, run: caller.Run != nil,
		owned: caller.Owner != "", ownerAdmin: caller.OwnerAdmin,
	}
	switch on, _ := q.Permission.split(); {
	case on == "forge":
	case on == "actor" && q.Actor != nil:
		f.isTarget = sameActor(caller.Name, q.Actor.Name)
		f.ownsTarget = sameActor(caller.Name, q.Actor.Owner)
	case on == "repo" && q.Repo != nil:
		f.repo = *q.Repo
	case on == "place" && q.Repo != nil && q.Place != nil:
		f.repo = *q.Repo
		f.ownsPlace = sameActor(caller.Name, q.Place.Owner)
		f.runsAtHome = f.run && q.Place.Name != "" && caller.Run.Place == q.Place.Name
	default:
		return facts{}, fmt.Errorf("permission %q is unknown, or was asked without its object", q.Permission)
	}
	return f, nil
}

func (p Permission) split() (objectType, relation string) {
	objectType, relation, _ = strings.Cut(string(p), "#")
	return objectType, relation
}

// sameActor ignores ASCII case. The lengths keep a letter like the Kelvin sign from passing for K.
func sameActor(caller, other string) bool {
	return caller != "" && len(caller) == len(other) && strings.EqualFold(caller, other)
}

// The stand-ins for names.
const (
	theForge    = "forge:this"
	theRepo     = "repo:this"
	thePlace    = "place:this"
	callerActor = "actor:caller"
	ownerActor  = "actor:owner"
	otherActor  = "actor:other"
	callerGroup = "group:callers"
	ownerGroup  = "group:owners"
)

func (f facts) user() string {
	switch {
	case f.run:
		return "run:caller"
	case f.known:
		return "client:caller"
	}
	return "anonymous:caller"
}

func (f facts) target() string {
	if f.isTarget {
		return callerActor
	}
	return otherActor
}

// query is the tuple whose truth is asked.
func (f facts) query() fga.CheckRequestTupleKey {
	objectType, relation := f.permission.split()
	object := objectType + ":this"
	if objectType == "actor" {
		object = f.target()
	}
	return fga.CheckRequestTupleKey{Object: object, Relation: relation, User: f.user()}
}

// tuples states the facts in the model's terms, and draws no conclusion from them.
func (f facts) tuples() []fga.TupleKey {
	var tuples []fga.TupleKey
	state := func(holds bool, object, relation, user string) {
		if holds {
			tuples = append(tuples, fga.TupleKey{Object: object, Relation: relation, User: user})
		}
	}
	state(!f.known && !f.run, theForge, "visitor", f.user())
	state(f.known && !f.run, callerActor, "itself", f.user())
	state(f.known && f.run, callerActor, "run", f.user())
	state(!f.agent, theForge, "human", callerActor)
	state(f.agent, theForge, "agent", callerActor)
	state(f.admin, theForge, "admin", callerActor)
	state(f.owned, ownerActor, "owns", callerActor)
	state(f.ownerAdmin, theForge, "admin", ownerActor)

	state(true, f.target(), "forge", theForge)
	state(f.ownsTarget, f.target(), "owner", callerActor)

	state(true, theRepo, "forge", theForge)
	state(f.repo.Public, theRepo, "public_on", theForge)
	state(f.repo.CallerRole != "", theRepo, string(f.repo.CallerRole), callerActor)
	state(f.repo.OwnerRole != "", theRepo, string(f.repo.OwnerRole), ownerActor)
	state(f.repo.CallerGroupRole != "", callerGroup, "member", callerActor)
	state(f.repo.CallerGroupRole != "", theRepo, string(f.repo.CallerGroupRole), callerGroup)
	state(f.repo.OwnerGroupRole != "", ownerGroup, "member", ownerActor)
	state(f.repo.OwnerGroupRole != "", theRepo, string(f.repo.OwnerGroupRole), ownerGroup)
	state(f.run && f.repo.RunsHere, theRepo, "run", f.user())

	state(true, thePlace, "forge", theForge)
	state(true, thePlace, "repo", theRepo)
	state(f.ownsPlace, thePlace, "owner", callerActor)
	state(f.runsAtHome, thePlace, "run", f.user())
	return tuples
}
