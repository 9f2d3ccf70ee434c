package policy

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/bytesize"
	"github.com/bailey-forge/bailey/internal/yamlfile"
)

const (
	maxRules  = 200
	maxChecks = 50
)

// Mistake is one thing wrong with a policy file.
type Mistake = yamlfile.Mistake

// Mistakes is the error that [Parse] returns, in the order of the file.
type Mistakes = yamlfile.Mistakes

// A finding's rule name must tell a built-in rule from one of the file.
var builtInRules = []string{
	"ownership", "protected", "secret", "file-size", "unsigned", "invalid-policy", "malformed", "sensitive-path", "purged",
}

// Parse reads a policy file as an editor saved it. The error is always [Mistakes].
func Parse(saved []byte) (*Policy, error) {
	p := Default()
	if mistakes := yamlfile.Read(saved, "the policy", func(r *yamlfile.Reader, v yamlfile.Value) { readPolicy(r, v, p) }); mistakes != nil {
		return nil, mistakes
	}
	for i, check := range p.Promotion.Checks {
		if check.Reporter == "" {
			p.Promotion.Checks[i].environment = p.Environment.stated()
		}
	}
	return p, nil
}

func readPolicy(r *yamlfile.Reader, v yamlfile.Value, p *Policy) {
	seen := r.Mapping(v, yamlfile.Fields{
		"version":        yamlfile.Into(r, new(int), yamlfile.Version(formatVersion)),
		"protected":      yamlfile.Each(r, &p.protected, branchGlobs),
		"direct_push":    yamlfile.Into(r, &p.DirectPush, parseBool),
		"max_file_size":  yamlfile.Into(r, &p.MaxFileSize, bytesize.Parse),
		"require_signed": yamlfile.Into(r, &p.RequireSigned, parseBool),
		"secrets": func(v yamlfile.Value) {
			r.Mapping(v, yamlfile.Fields{"allow_paths": yamlfile.Each(r, &p.secretPaths, narrowGlobs)})
		},
		"rules": func(v yamlfile.Value) { p.Rules = readRules(r, v) },
		"promotion": func(v yamlfile.Value) {
			r.Mapping(v, yamlfile.Fields{
				"approvals":   yamlfile.Into(r, &p.Promotion.Approvals, parseApprovals),
				"independent": yamlfile.Into(r, &p.Promotion.Independent, parseBool),
				"code_owners": yamlfile.Into(r, &p.Promotion.CodeOwners, parseBool),
				"checks":      func(v yamlfile.Value) { p.Promotion.Checks = readChecks(r, v) },
				"auto_paths":  yamlfile.Each(r, &p.Promotion.autoPaths, narrowGlobs),
			})
		},
		"environment": func(v yamlfile.Value) { readEnvironment(r, v, &p.Environment) },
		"network": func(v yamlfile.Value) {
			r.Mapping(v, yamlfile.Fields{"allow": yamlfile.Each(r, &p.Network.Allow, parseHost), "setup": yamlfile.Each(r, &p.Network.Setup, parseHost)})
		},
	})
	p.Environment.checkHosts(r, seen["environment"], slices.Concat(p.Network.Allow, p.Network.Setup))
}

func readRules(r *yamlfile.Reader, list yamlfile.Value) (rules []Rule) {
	taken := map[string]int{}
	r.ListUpTo(maxRules, list, "a rule", "rules", func(v yamlfile.Value) {
		var rule Rule
		seen := r.Mapping(v, yamlfile.Fields{
			"name":    r.UniqueName(&rule.Name, taken, parseName),
			"actors":  r.NotEmpty(yamlfile.Each(r, &rule.actors, parseActor)),
			"paths":   r.NotEmpty(yamlfile.Each(r, &rule.paths, wideGlobs)),
			"when":    yamlfile.Into(r, &rule.condition, compile),
			"verdict": yamlfile.Into(r, &rule.Hold, parseVerdict),
			"message": yamlfile.Into(r, &rule.Message, yamlfile.AsTyped),
		})
		r.Require(v, seen, "name")
		if slices.Contains(builtInRules, strings.ToLower(rule.Name)) {
			r.Fail(seen["name"], "name %s belongs to a built-in rule; choose another", rule.Name)
		}
		rules = append(rules, rule)
	})
	return rules
}
