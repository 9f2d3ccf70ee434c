package bench

import (
	"context"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// BenchmarkTurnInALargeTree times from the end of a turn's command to the provider's next call.
// That has all of the recording, and also what the harness itself does between the two.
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
	for harness, kind := range map[string]string{"claude": "anthropic", "codex": "openai", "opencode": "openai", "pi": "anthropic"} {
		f.Admin.Run("model", "add", harness, "--kind", kind, "--url", model.URL, "--key", "none").OK()
		b.Run(harness, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				f.Admin.Run("run", "start", "demo", harness, "--harness", harness, "--model", harness+"/scripted", "--prompt", "Count", "--wait").OK()
				for len(gaps) > 0 {
					times = append(times, <-gaps)
				}
			}
			b.ReportMetric(proof.Median(times), "ms/turn")
			b.ReportMetric(1+proof.Median(times)/float64(turnTime.Milliseconds()), "x-turn")
		})
	}
}
