package places

import (
	"strings"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/refs"
)

// Policy is what the trunk's policy asks of a Place before it lands.
type Policy struct {
	policy.Promotion

	Rules *policy.Policy
	// Invalid says why the policy cannot be read. Then the other fields are zero, and the Jailer refuses every promotion.
	Invalid error
	// CheckKeys has a digest of each check, so that a result stops counting when its check is edited, or a secret that it may get.
	CheckKeys []string
}

// anySecrets ends the keys of a follower, which shows its home's results and knows nothing of its home's secrets.
const anySecrets = "*"

// Answers reports whether a result is of the check with this key.
func (r Result) Answers(key string) bool {
	stated, _, _ := strings.Cut(r.Key, ".")
	return r.Key == key || stated+"."+anySecrets == key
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
	secrets := s.Jailer.Secrets.List().For(secret.Checks, secret.Setup).Key()
	if at.Follows() {
		secrets = anySecrets
	}
	for _, check := range p.Checks {
		key := check.Key()
		if secrets != "" && check.Reporter == "" {
			key += "." + secrets
		}
		p.CheckKeys = append(p.CheckKeys, key)
	}
	return p
}

// Protects reports whether a branch is protected, and so cannot be opened or deleted as a Place.
func (p *Policy) Protects(branch string) bool { return p.Invalid == nil && p.Rules.Protects(branch) }
