package places

import (
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
)

// Policy is what the trunk's policy asks of a Place before it lands.
type Policy struct {
	policy.Promotion

	Rules *policy.Policy
	// Invalid says why the policy cannot be read. Then the other fields are zero, and the Jailer refuses every promotion.
	Invalid error
	// CheckKeys has a digest of each check, so that a result stops counting when its check is edited.
	CheckKeys []string
}

// Policy reads the trunk's current policy.
func (s *Store) Policy() *Policy { return s.PolicyAt(s.Repo.Snapshot()) }

// PolicyAt reads the trunk's policy in a snapshot.
func (s *Store) PolicyAt(at *refs.Snapshot) *Policy {
	rules, err := s.Jailer.Policy(at)
	if err != nil {
		return &Policy{Invalid: err}
	}
	p := &Policy{Promotion: rules.Promotion, Rules: rules}
	for _, check := range p.Checks {
		p.CheckKeys = append(p.CheckKeys, check.Key())
	}
	return p
}

// Protects reports whether a branch is protected, and so cannot be opened or deleted as a Place.
func (p *Policy) Protects(branch string) bool { return p.Invalid == nil && p.Rules.Protects(branch) }
