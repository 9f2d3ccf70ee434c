package bench

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// BenchmarkPurge sets the purge of a text in the last commit against one scan of all objects by git,
// and the indexing that follows against the first.
func BenchmarkPurge(b *testing.B) {
	f, clone := withHistory(b)
	firstIndexing := proof.Timed(func() { f.Indexed("demo") })
	var scans, purges, indexings []time.Duration
	for b.Loop() {
		text := fmt.Sprint("correct-horse-", len(purges))
		clone.Git("fetch", "origin").OK()
		clone.Git("reset", "--hard", "origin/main").OK()
		clone.Commit("Configure", rig.Files{"config.txt": text + "\n"})
		clone.Git("push", "origin", "HEAD:main").OK()
		f.Indexed("demo")
		scans = append(scans, proof.Timed(func() {
			rig.Run(b, f.Admin.Command(clone.Dir, "sh", "-c", "git cat-file --batch-all-objects --unordered --buffer --batch | grep -cF "+text)).OK()
		}))
		purges = append(purges, proof.Timed(func() { f.Admin.Run("repo", "purge", "demo", "--secret", text, "--yes").OK() }))
		indexings = append(indexings, proof.Timed(func() { f.Indexed("demo") }))
	}
	b.ReportMetric(proof.Median(purges)/proof.Median(scans), "x-scan")
	b.ReportMetric(proof.Median(indexings)/float64(firstIndexing.Milliseconds()), "x-first-indexing")
}

// BenchmarkIdleRepositories sets 500 repositories that nobody has used for a minute against 50.
func BenchmarkIdleRepositories(b *testing.B) {
	for b.Loop() {
		var memory, descriptors, inbox [2]float64
		for i, count := range []int{50, 500} {
			f := rig.Start(b)
			clone := f.Seed("demo", rig.Files{"README.md": "# Demo\n"})
			for n := 1; n < count; n++ {
				f.Admin.Run("repo", "create", fmt.Sprint("demo-", n)).OK()
				clone.Git("push", f.URL(fmt.Sprint("demo-", n)), "HEAD:refs/heads/main").OK()
			}
			time.Sleep(time.Minute)
			open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", f.Pid()))
			if err != nil {
				b.Fatal(err)
			}
			memory[i], descriptors[i] = serverMemory(b, f, "VmRSS"), float64(len(open))
			inbox[i] = proof.Timed(func() { f.Admin.Run("inbox").OK() }).Seconds()
			f.Stop()
		}
		b.ReportMetric(memory[1]/memory[0], "x-memory")
		b.ReportMetric(descriptors[1]/descriptors[0], "x-descriptors")
		b.ReportMetric(inbox[1], "s-first-inbox")
	}
}
