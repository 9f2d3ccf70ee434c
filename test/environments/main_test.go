// Package environments drives images, services and the recipes of `bailey init` through the real binary.
package environments

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestMain(m *testing.M) { proof.Main(m) }

const loopback = "--allow-private-network"

// project is a repository on a forge.
type project struct {
	*rig.Forge
	t     *testing.T
	name  string
	clone *rig.Clone
}

func newProject(t *testing.T, f *rig.Forge, name, policy string) *project {
	return &project{f, t, name, f.Seed(name, rig.Files{".bailey/policy.yaml": policy})}
}

func policyOf(check, environment string, args ...any) string {
	policy := "environment: " + fmt.Sprintf(environment, args...) + "\n"
	if check != "" {
		policy += fmt.Sprintf("promotion: {checks: [{name: test, run: %q}]}\n", check)
	}
	return policy
}

// versioned is an image with one file, and not even a shell.
func versioned(version string) registry.Image {
	return registry.Image{Layers: [][]byte{registry.Files{"version": version + "\n"}.Layer()}}
}

const printVersion = "read v </version; echo version $v"

func (p *project) push(files rig.Files) {
	p.clone.Commit("Change", files)
	p.clone.Git("push", "origin", "HEAD:main").OK()
}

func (p *project) propose(place string) {
	p.clone.Commit("Propose", rig.Files{place: "new\n"})
	p.clone.Git("push", "origin", "HEAD:"+place).OK()
	p.clone.Git("reset", "--hard", "HEAD~").OK()
}

func (p *project) shown(place string) api.Check {
	return rig.JSON[api.PlaceDetail](p.Admin, "place", "show", p.name, place).Checks[0]
}

func (p *project) check(place, state string, phrases ...string) api.Check {
	p.t.Helper()
	p.Admin.Run("place", "check", p.name, place)
	check := p.shown(place)
	p.holds(check.State+": "+check.Reason+"\n"+check.Output, append(phrases, state+": ")...)
	return check
}

func (p *project) start(place, script string) string {
	return rig.JSON[api.Run](p.Admin, "run", "start", p.name, place, "--", "sh", "-ec", script).ID
}

func (p *project) await(id, state string, phrases ...string) (run api.Run) {
	p.t.Helper()
	rig.Eventually(p.t, "the run is "+state, func() bool {
		run = rig.JSON[api.Run](p.Admin, "run", "show", p.name, id)
		return run.State == state || !run.Ended.IsZero()
	})
	p.holds(run.State+": "+run.Reason+"\n"+p.Admin.Run("run", "logs", p.name, id).OK(), append(phrases, state+": ")...)
	return run
}

func (p *project) run(script, state string, phrases ...string) api.Run {
	p.t.Helper()
	return p.await(p.start("work", script), state, phrases...)
}

func (p *project) holds(text string, phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			p.t.Fatalf("%q is not in:\n%s", phrase, text)
		}
	}
}

// copies counts the unpacked images on the workers' disk.
func (p *project) copies() int {
	found, _ := filepath.Glob(p.Caches() + "/*/roots/*")
	return len(found)
}
