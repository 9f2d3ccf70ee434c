package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

const (
	maxRules  = 200
	maxChecks = 50
)

// A finding's rule name must tell a built-in rule from one of the file.
var builtInRules = []string{
	"ownership", "protected", "secret", "file-size", "unsigned", "invalid-policy", "malformed", "sensitive-path",
}

// Parse reads a policy file as an editor saved it. The error is always [Mistakes].
func Parse(saved []byte) (*Policy, error) {
	root, mistake := parseYAML(saved)
	if mistake != nil {
		return nil, Mistakes{*mistake}
	}
	p := Default()
	if root == nil {
		return p, nil
	}
	r := newReader(root)
	r.visit("the policy", lineOf(root), root, func(v value) { r.policy(v, p) })
	if len(r.mistakes) > 0 {
		slices.SortStableFunc(r.mistakes, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
		return nil, r.mistakes
	}
	return p, nil
}

func (r *reader) policy(v value, p *Policy) {
	r.mapping(v, fields{
		"version":        into(r, new(int), parseVersion),
		"protected":      each(r, &p.protected, branchGlobs),
		"direct_push":    into(r, &p.DirectPush, parseBool),
		"max_file_size":  into(r, &p.MaxFileSize, parseSize),
		"require_signed": into(r, &p.RequireSigned, parseBool),
		"secrets": func(v value) {
			r.mapping(v, fields{"allow_paths": each(r, &p.secretPaths, narrowGlobs)})
		},
		"rules": func(v value) { p.Rules = r.rules(v) },
		"promotion": func(v value) {
			r.mapping(v, fields{
				"approvals":  into(r, &p.Promotion.Approvals, parseApprovals),
				"checks":     func(v value) { p.Promotion.Checks = r.checks(v) },
				"auto_paths": each(r, &p.Promotion.autoPaths, narrowGlobs),
			})
		},
		"network": func(v value) {
			r.mapping(v, fields{"allow": each(r, &p.Network.Allow, parseHost)})
		},
	})
}

func (r *reader) rules(list value) (rules []Rule) {
	taken := map[string]int{}
	r.list(list, "a rule", func(v value) {
		if len(rules) == maxRules {
			r.refuse(list, "holds more than %d rules", maxRules)
			return
		}
		var rule Rule
		seen := r.mapping(v, fields{
			"name":    r.uniqueName(&rule.Name, taken),
			"actors":  r.notEmpty(each(r, &rule.actors, parseActor)),
			"paths":   r.notEmpty(each(r, &rule.paths, wideGlobs)),
			"when":    into(r, &rule.condition, compile),
			"verdict": into(r, &rule.Hold, parseVerdict),
			"message": into(r, &rule.Message, asTyped),
		})
		r.require(v, seen, "name")
		if slices.Contains(builtInRules, strings.ToLower(rule.Name)) {
			r.fail(seen["name"], "name %s belongs to a built-in rule; choose another", rule.Name)
		}
		rules = append(rules, rule)
	})
	return rules
}

func (r *reader) checks(list value) (checks []Check) {
	taken := map[string]int{}
	r.list(list, "a check", func(v value) {
		if len(checks) == maxChecks {
			r.refuse(list, "holds more than %d checks", maxChecks)
			return
		}
		check := Check{Timeout: defaultCheckTimeout}
		seen := r.mapping(v, fields{
			"name":    r.uniqueName(&check.Name, taken),
			"run":     into(r, &check.Run, asTyped),
			"timeout": into(r, &check.Timeout, parseTimeout),
		})
		r.require(v, seen, "name", "run")
		checks = append(checks, check)
	})
	return checks
}

func (r *reader) require(v value, seen map[string]int, keys ...string) {
	for _, key := range keys {
		if seen != nil && seen[key] == 0 {
			r.refuse(v, "needs a %s key", key)
		}
	}
}

// uniqueName reads a name that is not yet in taken, which gives the line of each.
func (r *reader) uniqueName(name *string, taken map[string]int) func(value) {
	return func(v value) {
		into(r, name, parseName)(v)
		if key := strings.ToLower(*name); taken[key] != 0 {
			r.fail(v.line, "duplicate name; it is already used on line %d", taken[key])
		} else if key != "" {
			taken[key] = v.line
		}
	}
}

// notEmpty refuses a filter without items, which could mean everything or nothing.
func (r *reader) notEmpty(read func(value)) func(value) {
	return func(v value) {
		if list, ok := v.node.(*ast.SequenceNode); v.node == nil || (ok && len(list.Values) == 0) {
			r.refuse(v, "is empty; list some, or remove the key to match all")
			return
		}
		read(v)
	}
}
