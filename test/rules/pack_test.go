package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// Git never sends an object that its refs do not reach, so this push is written by hand.
func TestExtraObjectInAPromotedPackStaysOut(t *testing.T) {
	t.Parallel()
	forge := rig.Start(t)
	agent := forge.Admin.Agent("agent1")
	forge.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agent)
	c := agent.Clone("demo")
	feed := func(input string, args ...string) string {
		cmd := agent.Command(c.Dir, "git", args...)
		cmd.Stdin = strings.NewReader(input)
		result := rig.Run(t, cmd)
		result.OK()
		return result.Stdout
	}
	// A small push enters as loose objects, and a large one as a pack.
	for _, count := range []int{1, 150} {
		files := rig.Files{}
		for i := range count {
			files[fmt.Sprintf("%d/%d", count, i)] = fmt.Sprintln(count, i)
		}
		head := c.Commit("Work", files)
		extra := feed(rig.Secret(), "hash-object", "-w", "--stdin")
		pack := feed(feed("", "rev-list", "--objects", "HEAD", "^HEAD~")+extra, "pack-objects", "--stdout")
		command := fmt.Sprintf("%040d %s refs/heads/work-%d\x00report-status\n", 0, head, count)
		push := agent.SSH("git-receive-pack", "demo")
		push.Stdin = strings.NewReader(fmt.Sprintf("%04x%s0000%s", len(command)+4, command, pack))
		if answer := rig.Run(t, push).OK(); !strings.Contains(answer, fmt.Sprintf("ok refs/heads/work-%d", count)) {
			t.Fatal(answer)
		}
		reader, hash := agent.Clone("demo"), strings.TrimSpace(extra)
		reader.Git("cat-file", "-e", head).OK()
		reader.Git("-c", "protocol.version=2", "fetch", "origin", hash).Refused(hash)
	}
	forge.Check("demo")
}
