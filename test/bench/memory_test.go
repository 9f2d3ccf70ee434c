package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// BenchmarkRecall times `memory recall` among 100,000 episodes against `whoami`, both with OpenSSH.
func BenchmarkRecall(b *testing.B) {
	const episodes = 100_000
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 50_000) // as unevenly frequent as the words of a language
	prose := func(words int) (text string) {
		for range words {
			text += fmt.Sprintf("w%x ", zipf.Uint64())
		}
		return text
	}
	f := rig.Start(b)
	f.Seed("demo", rig.Files{"README.md": "# Demo\n"})
	var lines strings.Builder
	for i := range episodes {
		fmt.Fprintf(&lines, "{\"text\": %q, \"thread\": \"%d\"}\n", prose(20), i/20)
	}
	start, send := time.Now(), f.Admin.SSH("memory", "import", "demo")
	send.Stdin = strings.NewReader(lines.String())
	rig.Run(b, send).OK()
	imported := time.Since(start)
	f.Admin.Run("memory", "recall", "demo", "w1").OK()
	indexed := time.Since(start) - imported
	var whoami, recall []time.Duration
	timed := func(words ...string) time.Duration {
		start := time.Now()
		f.Admin.Run(words...).OK()
		return time.Since(start)
	}
	for b.Loop() {
		whoami, recall = append(whoami, timed("whoami")), append(recall, timed("memory", "recall", "demo", prose(6)))
	}
	b.ReportMetric(proof.Median(recall)/proof.Median(whoami), "x-whoami")
	b.ReportMetric(imported.Seconds(), "import-s")
	b.ReportMetric(indexed.Seconds(), "index-s")

	f.Stop() // so that the peak is the rebuild's, and not the import's
	f.Start()
	f.Admin.Run("index", "rebuild", "demo").OK()
	b.ReportMetric(serverMemory(b, f, "VmHWM"), "rebuild-peak-MB")
}
