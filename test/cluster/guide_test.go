//go:build cluster

package cluster

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/nomad"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// The test types the guide's blocks, and between them does what its sentences ask.
func TestTheGuideLeadsFromThreeEmptyMachinesToARun(t *testing.T) {
	t.Parallel()
	guide := read(t, "testdata/guide")
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(guide, -1)
	if len(blocks) != 4 {
		t.Fatalf("the guide has %d blocks, and this test knows 4", len(blocks))
	}
	first := nomad.NewHub(t, "first")
	awaitLine := func(m *nomad.Machine, log, line string) {
		rig.Eventually(t, log+" says "+line, func() bool {
			said, _ := os.ReadFile(filepath.Join(m.Home, log))
			return strings.Contains(string(said), line)
		})
	}
	first.Type(blocks[0][1])
	nodes := []*nomad.Machine{nomad.NewMachine(t, "ash"), nomad.NewMachine(t, "birch")}
	for _, node := range nodes {
		for _, name := range regexp.MustCompile("`([a-z-]+\\.pem)`").FindAllStringSubmatch(guide, -1) {
			node.Write(name[1], read(t, filepath.Join(first.Home, name[1])))
		}
		node.Type(blocks[1][1])
	}
	for _, node := range nodes {
		awaitLine(node, "nomad.log", "node registration complete")
	}
	first.Type(blocks[2][1])
	awaitLine(first, "log", "Bailey is running")
	rig.Eventually(t, "both nodes are ready", func() bool {
		first.Type("nomad node status > nodes")
		return strings.Count(read(t, first.Home+"/nodes"), " ready") == 2
	})
	first.Write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	first.Type("ssh-keyscan -p 2222 " + nomad.Hub + " > .ssh/known_hosts")
	first.Type(blocks[3][1])
	first.Type(`bailey run show demo "$(bailey run list demo --json | grep -Po '"id": ?"\K\w+')" > shown`)
	if shown := read(t, first.Home+"/shown"); !regexp.MustCompile(`(?s)succeeded.*(ash|birch)`).MatchString(shown) || !strings.Contains(first.Log(), "2 ready nodes") {
		t.Errorf("the guide ends with:\n%s\n%s", first.Log(), shown)
	}
}
