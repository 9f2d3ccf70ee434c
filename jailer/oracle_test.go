package jailer

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", proof.Pick("500", "5000"))
	proof.Main(m)
}

const oraclePolicy = `
max_file_size: 300
secrets: {allow_paths: [testdata/**]}
rules: [{name: no-vendoring, actors: agents, paths: [vendor/**]}]
`

var oraclePaths = []string{"a", "src/b", "src/deep/c", "testdata/key", "vendor/d", workflow, ".agents/setup"}

// model is a commit as the oracle sees it: whole files, and every ancestor.
type model struct {
	id       object.ID
	files    files
	parents  []*model
	ancestry map[*model]bool // with itself
}

func newModel(c *fixture, content files, parents ...*model) *model {
	m := &model{files: content, parents: parents}
	m.ancestry = map[*model]bool{m: true}
	var ids []object.ID
	for _, parent := range parents {
		ids = append(ids, parent.id)
		maps.Copy(m.ancestry, parent.ancestry)
	}
	m.id = c.commit(content, ids...)
	return m
}

// drawCommit takes each file from one of the parents, and then changes a few. No content is written
// twice, so nothing is a rename, and each commit differs from all others.
func drawCommit(t *rapid.T, c *fixture, earlier []*model) *model {
	parents := rapid.SliceOfNDistinct(rapid.SampledFrom(earlier), 1, min(3, len(earlier)), rapid.ID).Draw(t, "parents")
	content := c.base.with(files{"number": fmt.Sprint(len(earlier))})
	for _, path := range oraclePaths {
		text := rapid.SampledFrom(parents).Draw(t, "side").files[path]
		unique := fmt.Sprintf("%s %d\n", path, len(earlier))
		switch rapid.IntRange(0, 40).Draw(t, path) {
		case 10, 11, 12:
			text = unique
		case 13, 14:
			text = ""
		case 15:
			text = unique + token[:len(token)-2] + fmt.Sprintf("%02d\n", len(earlier))
		case 16:
			text = unique + strings.Repeat("-", 300)
		}
		if text != "" {
			content[path] = text
		}
	}
	return newModel(c, content, parents...)
}

// oracle restates the rules with sets and whole files. It names each rule and path that must be found.
func oracle(by Pusher, trunk []*model, old, tip *model) map[string]bool {
	found := map[string]bool{}
	touch := func(path string) {
		if by.Agent && strings.HasPrefix(path, ".") {
			found[ruleSensitivePath+" "+path] = true
		} else if by.Agent && strings.HasPrefix(path, "vendor/") {
			found["no-vendoring "+path] = true
		}
	}
	net := func(m *model, path string) [2]string {
		var base *model
		for _, candidate := range trunk {
			if m.ancestry[candidate] {
				base = candidate
			}
		}
		return [2]string{base.files[path], m.files[path]}
	}
	for _, path := range oraclePaths {
		for m := range tip.ancestry {
			text := m.files[path]
			if slices.Contains(trunk, m) || old.ancestry[m] || slices.ContainsFunc(m.parents, func(p *model) bool { return p.files[path] == text }) {
				continue
			}
			touch(path)
			if len(text) > 300 {
				found[ruleFileSize+" "+path] = true
			} else if strings.Contains(text, "ghp_") && path != "testdata/key" {
				found[ruleSecret+" "+path] = true
			}
		}
		if change := net(tip, path); change[0] != change[1] && change != net(old, path) {
			touch(path)
		}
	}
	return found
}

func TestRandomHistoriesAgainstOracle(t *testing.T) {
	t.Parallel()
	c := newFixture(t, oraclePolicy)
	trunk := []*model{newModel(c, c.base)}
	for _, version := range []string{"1\n", "2\n"} {
		content := c.base.with(files{"a": version, workflow: "ci " + version, "vendor/d": "d " + version})
		trunk = append(trunk, newModel(c, content, trunk[len(trunk)-1]))
	}
	c.admit(c.judge(maintainer, "main", trunk[2].id), "")
	verdicts := map[Verdict]int{}
	rapid.Check(t, func(t *rapid.T) {
		c.objects = c.repo.NewQuarantine()
		defer c.objects.Close()
		history := slices.Clone(trunk)
		for range rapid.IntRange(1, 8).Draw(t, "commits") {
			history = append(history, drawCommit(t, c, history))
		}
		by := rapid.SampledFrom([]Pusher{agent, writer}).Draw(t, "pusher")
		old, tip := rapid.SampledFrom(history).Draw(t, "old"), history[len(history)-1]
		update := Update{Update: refs.Update{Ref: refs.Heads + "work", Old: old.id, New: tip.id}}
		judged := must(c.Judge(t.Context(), Push{At: c.repo.Snapshot(), Objects: c.objects, Pusher: by, Updates: []Update{update}}))

		got, want, verdict := map[string]bool{}, oracle(by, trunk, old, tip), Promoted
		for _, f := range judged.Findings {
			got[f.Rule+" "+f.Path] = true
		}
		for finding := range want {
			if verdict != Discarded && strings.HasPrefix(finding, ruleSensitivePath) {
				verdict = Held
			} else {
				verdict = Discarded
			}
		}
		if !maps.Equal(got, want) || judged.Verdict != verdict {
			t.Fatalf("got %s %v\nwant %s %v", judged.Verdict, got, verdict, want)
		}
		verdicts[verdict]++
	})
	if len(verdicts) != 3 {
		t.Errorf("the histories do not reach every verdict: %v", verdicts)
	}
}
