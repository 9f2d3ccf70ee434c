// Package policy reads a repository's policy file and answers questions about it.
//
// [Parse] is strict, because a rule that silently matches nothing is worse than no rule: it returns
// either a policy that means what its author wrote, or every [Mistake] with its line. A [Policy] is
// never changed afterwards, so any number of pushes can share one.
//
// The package knows nothing of git. The Jailer gathers the [Facts] of a push and gives the verdict.
package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"github.com/bailey-forge/bailey/internal/yamlfile"
)

// Path is where the trunk keeps its policy.
const Path = ".bailey/policy.yaml"

// MaxSize is the size in bytes of the largest file that [Parse] accepts.
const MaxSize = yamlfile.MaxSize

const (
	defaultMaxFileSize  = 10_000_000
	defaultCheckTimeout = 30 * time.Minute
)

// Policy is a valid policy file.
type Policy struct {
	DirectPush    bool // a human maintainer may fast-forward a protected branch
	MaxFileSize   int64
	RequireSigned bool
	Rules         []Rule
	Promotion     Promotion
	Environment   Environment
	Network       Network

	protected   globs
	secretPaths globs
}

// Promotion is what a Place needs before it lands.
type Promotion struct {
	Approvals   int
	Independent bool // nobody's approval counts for the work of their own agents or runs
	CodeOwners  bool // each changed file needs the approval of one of its owners
	Checks      []Check

	autoPaths globs
}

// Network is what runs may reach.
type Network struct {
	// Allow holds, in lower case, a host name, *.domain or IP address, each with or without a port.
	// An IPv6 address has brackets only when it has a port.
	Allow []string
	// Setup holds more of those, which only the set-up hook may reach.
	Setup []string
}

// Default returns the policy of a repository that has no policy file.
func Default() *Policy {
	return &Policy{DirectPush: true, MaxFileSize: defaultMaxFileSize}
}

// Protects reports whether a pattern covers the branch, or the branch would stand in the way of one
// that is covered: git cannot hold both release and release/1. It does not know the trunk's name.
func (p *Policy) Protects(branch string) bool { return p.protected.matchFolded(branch) }

// AllowsSecretsIn reports whether the file is exempt from the secret rule.
func (p *Policy) AllowsSecretsIn(path string) bool { return p.secretPaths.match(path) }

// AutoPromotes reports whether auto_paths covers the file.
func (p *Policy) AutoPromotes(path string) bool { return p.Promotion.autoPaths.match(path) }

// Rule is one entry of the policy's rules. It fires when it applies to the actor, one of its paths
// (if it has any) changed, and its condition holds.
type Rule struct {
	Name, Message string
	Hold          bool // hold the push for a maintainer, rather than discard it

	actors    []string
	paths     globs
	condition cel.Program
}

// Actor is who pushed. Owner is empty for a human.
type Actor struct {
	Name, Owner string
	Agent       bool
}

func (a Actor) kind() string {
	if a.Agent {
		return "agent"
	}
	return "human"
}

// Facts describe one ref update to a rule's condition.
type Facts struct {
	Actor                                           Actor
	Ref, Branch                                     string
	Paths                                           []string
	Commits, FilesChanged, LinesAdded, LinesDeleted int
	Forced                                          bool
}

// AppliesTo reports whether the rule names the actor or the actor's kind, or names nobody.
func (r *Rule) AppliesTo(actor Actor) bool {
	return len(r.actors) == 0 || slices.ContainsFunc(r.actors, func(name string) bool {
		return name == everyone || strings.TrimSuffix(name, "s") == actor.kind() || strings.EqualFold(name, actor.Name)
	})
}

// HasPaths reports whether the rule is limited to some paths.
func (r *Rule) HasPaths() bool { return len(r.paths) > 0 }

// MatchesPath reports whether one of the rule's paths covers the file, in any letter case.
func (r *Rule) MatchesPath(path string) bool { return r.paths.matchFolded(path) }

// HasCondition reports whether the rule has a "when".
func (r *Rule) HasCondition() bool { return r.condition != nil }

// Holds evaluates the rule's condition, and is true for a rule without one.
// After an error nothing is known, so the caller must refuse.
func (r *Rule) Holds(ctx context.Context, f Facts) (bool, error) {
	if r.condition == nil {
		return true, nil
	}
	holds, err := evaluate(ctx, r.condition, f)
	if err != nil {
		return false, fmt.Errorf("the condition of rule %s failed: %w", r.Name, err)
	}
	return holds, nil
}

// HasAutoPaths reports whether anything at all may be promoted unattended.
func (p *Policy) HasAutoPaths() bool { return len(p.Promotion.autoPaths) > 0 }
