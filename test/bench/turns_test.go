package bench

import (
	"context"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// BenchmarkTurnInALargeTree times from the end of a turn's command to the provider's next call.
// That has all of the recording, and also what the harness itself does between the two. For Claude Code that is timed apart, as a plain command.
func BenchmarkTurnInALargeTree(b *testing.B) {
	const turns, turnTime = 8, 2 * time.Second
	f := rig.Start(b, "--mount", rig.Harnesses(b))
	f.Seed("demo", manyFiles(10_000))
	f.Indexed("demo")
	gaps, clock := make(chan time.Duration, turns), regexp.MustCompile(`\d{19}`)
	model := provider.Start(func(_ context.Context, r provider.Request) provider.Reply {
		if done := len(r.Results); done > 1 { // after the first turn, git reads again the files that it has just written
			ended, _ := strconv.ParseInt(clock.FindString(r.Results[done-1]), 10, 64)
			gaps <- time.Since(time.Unix(0, ended))
		}
		if len(r.Results) == turns {
			return provider.Reply{Text: "Done."}
		}
		return provider.Reply{Text: "One more.", Lasting: turnTime, Command: "echo " + strconv.Itoa(len(r.Results)) + " >>list; date +%s%N"}
	})
	defer model.Close()
	// timeTurns starts a run with these words, and returns the median gap in milliseconds.
	timeTurns := func(start ...string) float64 {
		f.Admin.Run(append([]string{"run", "start", "--wait", "demo"}, start...)...).OK()
		var times []time.Duration
		for len(gaps) > 0 {
			times = append(times, <-gaps)
		}
		return proof.Median(times)
	}
	for harness, kind := range map[string]string{"claude": "anthropic", "codex": "openai", "opencode": "openai", "pi": "anthropic"} {
		f.Admin.Run("model", "add", harness, "--kind", kind, "--url", model.URL, "--key", "none").OK()
		b.Run(harness, func(b *testing.B) {
			for b.Loop() {
				recorded, own := timeTurns(harness, "--harness", harness, "--model", harness+"/scripted", "--prompt", "Count"), 0.0
				if harness == "claude" { // whose own time between two calls is too long to count as recording
					programs, _ := filepath.Glob(filepath.Join(rig.Harnesses(b), "@anthropic-ai/claude-code-linux-*/claude"))
					own = timeTurns("plain", "--model", "claude/scripted", "--", "env", "IS_SANDBOX=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
						programs[0], "--print", "Count", "--model", "scripted", "--dangerously-skip-permissions")
				}
				turn := float64(turnTime.Milliseconds())
				b.ReportMetric(recorded, "ms/turn")
				b.ReportMetric(own, "own-ms/turn")
				b.ReportMetric((turn+recorded)/(turn+own), "x-turn")
			}
		})
	}
}
