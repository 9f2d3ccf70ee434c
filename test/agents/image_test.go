package agents

import (
	"fmt"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAHarnessWorksInAnImageWithNoPrograms(t *testing.T) {
	name, _ := registry.Start(t).Push("bare:1", registry.Image{Layers: [][]byte{registry.Files{"greeting": "hello\n"}.Layer()}})
	withEach(t, rowsOf("claude", "codex", "opencode", "pi"), func(_ *testing.T, open func(provider.Script) *fixture) {
		d := open(provider.Commands(`read word </greeting; git fetch -q origin && echo "$word from $(git branch --show-current)" >greeting.txt`))
		d.Stop()
		d.Flags = append(d.Flags, "--allow-private-network")
		d.Start()
		clone := d.Admin.Clone("demo")
		clone.Commit("Use an image", rig.Files{".bailey/policy.yaml": fmt.Sprintf("environment: {image: %q}\n", name)})
		clone.Git("push", "origin", "main").OK()
		d.end(d.start("greet", "Add a greeting"), "succeeded")
		d.holds(d.Admin.Clone("demo", "--branch", "greet").Git("show").OK(), "+hello from greet")
	})
}
