package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// noteArrivals keeps, for each word that is a time, how many microseconds later the page had it.
const noteArrivals = `window.delays = new Map(), new MutationObserver(() => {
	for (const [sent] of document.getElementById("drafts").textContent.matchAll(/\d{16}/g)) {
		if (!delays.has(sent)) delays.set(sent, Date.now() * 1000 - sent);
	}
}).observe(document.getElementById("drafts"), {subtree: true, childList: true, characterData: true}), true`

// BenchmarkStreamedWord times each of a reply's words from the provider into the run's page in Chromium, at 50 words a second.
// The target is 200 ms, so slowest/target must be at most 1.
func BenchmarkStreamedWord(b *testing.B) {
	const words, gap, target = 100, 20 * time.Millisecond, 200.0
	f := rig.Start(b)
	f.Seed("demo", rig.Files{"README.md": "# Demo\n"})
	for _, dialect := range provider.Dialects() {
		b.Run(dialect.Name, func(b *testing.B) {
			url, pieces := provider.Trickle(b)
			f.Admin.Run("model", "add", dialect.Name, "--kind", dialect.Kind, "--url", url, "--key", "none").OK()
			tab := chrome.SignIn(b, f, f.Admin)
			var delays []time.Duration
			for b.Loop() {
				id := rig.JSON[api.Run](f.Admin, "run", "start", "demo", dialect.Name, "--model", dialect.Name, "--", "sh", "-c", dialect.Command).ID
				tab.Go("/demo/-/runs/" + id)
				pieces <- "Ready. "
				tab.Sees("Ready.")
				chrome.Eval[bool](tab, noteArrivals)
				for range words {
					pieces <- fmt.Sprint(time.Now().UnixMicro(), " ")
					time.Sleep(gap)
				}
				tab.Until(fmt.Sprint("delays.size === ", words))
				for _, delay := range chrome.Eval[[]int64](tab, "[...delays.values()]") {
					delays = append(delays, time.Duration(delay)*time.Microsecond)
				}
				f.Admin.Run("run", "cancel", "demo", id).OK()
			}
			slowest := slices.Max(delays).Seconds() * 1000
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(proof.Median(delays), "median-ms")
			b.ReportMetric(slowest, "slowest-ms")
			b.ReportMetric(slowest/target, "slowest/target")
		})
	}
}
