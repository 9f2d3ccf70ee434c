package review

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// Tally decides whose approvals count. It remembers what it has looked up in the accounts,
// so it serves one request, and is not safe for concurrent use.
type Tally struct {
	store *places.Store
	rules *places.Policy

	agentOwners map[string]string   // by the agent's name
	members     map[string][]string // by an owner in CODEOWNERS
}

// NewTally counts by a policy.
func NewTally(s *places.Store, rules *places.Policy) *Tally {
	return &Tally{store: s, rules: rules, agentOwners: map[string]string{}, members: map[string][]string{}}
}

// Excludes says why a human's approval of a Place would not count, in words that follow their name. It is empty if it would.
func (t *Tally) Excludes(ctx context.Context, p *places.Place, name string) (why string, err error) {
	contributors := p.Contributors()
	if slices.Contains(contributors, name) && (p.ByHand || t.rules.Independent) {
		if name == p.Owner {
			return "owns it", nil
		}
		return "has owned it or worked on it", nil
	}
	if !t.rules.Independent {
		return "", nil
	}
	for _, contributor := range contributors {
		owner, err := t.ownerOf(ctx, contributor)
		if err != nil {
			return "", err
		}
		if owner == name {
			return "owns the agent " + contributor + ", and the policy wants an independent approval", nil
		}
	}
	return "", nil
}

// ownerOf returns the human who owns an agent, and nothing for anyone else.
func (t *Tally) ownerOf(ctx context.Context, name string) (string, error) {
	if owner, known := t.agentOwners[name]; known {
		return owner, nil
	}
	who, err := t.store.Directory.Find(ctx, refs.Actor{Name: name})
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return "", err
	}
	t.agentOwners[name] = who.Owner
	return who.Owner, nil
}

// Current returns a Place's reviews, in which each approval that does not count now says why. Those of people who are
// no longer writers have also lapsed. None of that is stored, since roles and the policy can change back.
func (t *Tally) Current(ctx context.Context, p *places.Place) (_ []places.Review, err error) {
	reviews := slices.Clone(p.Reviews)
	for i := range reviews {
		r := &reviews[i]
		if !r.Approves || !r.Human {
			continue
		}
		if r.Lapsed {
			r.Ignored = "approved an earlier change"
			continue
		}
		if r.Ignored, err = t.Excludes(ctx, p, r.Author); err != nil {
			return nil, err
		}
		if r.Ignored != "" {
			continue
		}
		writes, err := StillWrites(ctx, t.store, r.Author, *p)
		if err != nil {
			return nil, err
		}
		if !writes {
			r.Lapsed, r.Ignored = true, "is no longer a writer"
		}
	}
	return reviews, nil
}

// Current is [Tally.Current] by the trunk's present policy.
func Current(ctx context.Context, s *places.Store, p places.Place) ([]places.Review, error) {
	return NewTally(s, s.Policy()).Current(ctx, &p)
}
