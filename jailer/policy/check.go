package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/yamlfile"
)

// Check must pass on the merge result. It has either a shell command, or a reporter who runs it outside the forge.
type Check struct {
	Name, Run string
	Reporter  string // an actor's name, in lower case
	Timeout   time.Duration

	paths       globs
	environment string // as the policy states it
}

// HasPaths reports whether the check is skipped for a change that touches none of its paths.
func (c Check) HasPaths() bool { return len(c.paths) > 0 }

// MatchesPath reports whether one of the check's paths covers the file, in any letter case.
func (c Check) MatchesPath(path string) bool { return c.paths.matchFolded(path) }

// Key is a digest of the check, which changes whenever the check or its environment is edited.
func (c Check) Key() string {
	stated := fmt.Appendf(nil, "%q %q %d", c.Name, c.Run, c.Timeout)
	if c.Reporter != "" || c.HasPaths() { // other checks keep the keys under which their results are stored
		stated = fmt.Appendf(stated, " %q %q", c.Reporter, []string(c.paths))
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(append(stated, c.environment...)))
}

func readChecks(r *yamlfile.Reader, list yamlfile.Value) (checks []Check) {
	taken := map[string]int{}
	r.ListUpTo(maxChecks, list, "a check", "checks", func(v yamlfile.Value) {
		check := Check{Timeout: defaultCheckTimeout}
		seen := r.Mapping(v, yamlfile.Fields{
			"name":     r.UniqueName(&check.Name, taken, parseName),
			"run":      yamlfile.Into(r, &check.Run, yamlfile.AsTyped),
			"reporter": yamlfile.Into(r, &check.Reporter, parseReporter),
			"paths":    r.NotEmpty(yamlfile.Each(r, &check.paths, wideGlobs)),
			"timeout":  yamlfile.Into(r, &check.Timeout, parseTimeout),
		})
		r.Require(v, seen, "name")
		if seen["reporter"] == 0 {
			r.Require(v, seen, "run")
		} else if seen["run"] != 0 {
			r.Fail(seen["reporter"], "a check with a reporter runs outside the forge, so it cannot have run too; make two checks of it")
		}
		checks = append(checks, check)
	})
	return checks
}

func parseReporter(s string) (string, error) {
	name := strings.ToLower(s)
	if name == "" || name[0] == '-' || !consistsOf(name, "._-") {
		return "", errors.New("must be the name of one actor of this forge")
	}
	return name, nil
}
