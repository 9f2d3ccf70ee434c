package agents

import (
	"fmt"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAHarnessWorksInAnImageWithNoPrograms(t *testing.T) {
	worksIn(t, registry.Files{}, "claude", "codex", "opencode", "pi")
}

func TestAHarnessWorksInAnImageWithMusl(t *testing.T) {
	worksIn(t, registry.Musl(t, false), "claude", "codex", "opencode", "pi")
}

func TestAHarnessWorksWhereMuslStandsInForGlibc(t *testing.T) {
	worksIn(t, registry.Musl(t, true), "claude", "codex", "opencode", "pi")
}

func worksIn(t *testing.T, root registry.Files, harnesses ...string) {
	root["greeting"] = "hello\n"
	name, _ := registry.Start(t).Push("dev:1", registry.Image{Layers: [][]byte{root.Layer()}})
	withEach(t, rowsOf(harnesses...), func(_ *testing.T, open func(provider.Script) *fixture) {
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
