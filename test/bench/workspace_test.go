package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// withHistory gives demo the history of the repository that BENCH_HISTORY names, or else one commit of 5,000 files.
func withHistory(b *testing.B) (*rig.Forge, *rig.Clone) {
	f, source := rig.Start(b), os.Getenv("BENCH_HISTORY")
	if source == "" {
		return f, f.Seed("demo", manyFiles(5000))
	}
	f.Admin.Run("repo", "create", "demo").OK()
	rig.Run(b, f.Admin.Command(source, "git", "push", f.URL("demo"), "HEAD:refs/heads/main")).OK()
	return f, f.Admin.Clone("demo")
}

func sharedClone(b *testing.B, f *rig.Forge, of *rig.Clone) time.Duration {
	return proof.Timed(func() {
		rig.Run(b, f.Admin.Command(b.TempDir(), "git", "clone", "--quiet", "--shared", of.Dir, ".")).OK()
	})
}

func runNothing(f *rig.Forge, place string) time.Duration {
	return proof.Timed(func() { f.Admin.Run("run", "start", "demo", place, "--wait", "--", "true").OK() })
}

func BenchmarkRunFirstInARepository(b *testing.B) {
	f, clone := withHistory(b)
	var runs, clones []time.Duration
	for b.Loop() {
		for range 5 {
			f.Stop()
			if err := os.RemoveAll(filepath.Join(f.Data, "runs")); err != nil {
				b.Fatal(err)
			}
			f.Start()
			f.Indexed("demo")
			runs, clones = append(runs, runNothing(f, "first")), append(clones, sharedClone(b, f, clone))
		}
	}
	b.ReportMetric(proof.Median(runs), "ms/run")
	b.ReportMetric(proof.Median(runs)/proof.Median(clones), "x-shared-clone")
}

func BenchmarkRunWhileTheTrunkMoves(b *testing.B) {
	f, clone := withHistory(b)
	f.Indexed("demo")
	runNothing(f, "warm")
	runNothing(f, "warm") // git reads again the files that it has written in the last second
	var runs []time.Duration
	for b.Loop() {
		for range 100 {
			clone.Commit("Move", rig.Files{"moves.txt": fmt.Sprint(len(runs))})
			clone.Git("push", "origin", "HEAD:main").OK()
			runs = append(runs, runNothing(f, "warm"))
		}
	}
	b.ReportMetric(proof.Median(runs), "ms/run")
	b.ReportMetric(float64(slices.Max(runs).Microseconds())/1000/proof.Median(runs), "slowest-x-median")
}

func BenchmarkCheckStartInALargeTree(b *testing.B) {
	f, files := rig.Start(b), manyFiles(20_000)
	files[".bailey/policy.yaml"] = "promotion:\n  checks: [{name: clock, run: 'date +%s%N; false'}]\n"
	clone := f.Seed("demo", files)
	clone.Commit("Work", rig.Files{"work.txt": "work"})
	clone.Git("push", "origin", "HEAD:work").OK()
	f.Admin.Run("place", "check", "demo", "work").OK()
	f.Indexed("demo")
	var starts, checkouts []time.Duration
	for b.Loop() {
		for range 3 {
			asked, words := time.Now(), strings.Fields(f.Admin.Run("place", "check", "demo", "work", "--again").OK())
			began, err := strconv.ParseInt(words[len(words)-1], 10, 64)
			if err != nil {
				b.Fatal(words)
			}
			starts, checkouts = append(starts, time.Unix(0, began).Sub(asked)), append(checkouts, sharedClone(b, f, clone))
		}
	}
	b.ReportMetric(proof.Median(starts), "ms/start")
	b.ReportMetric(proof.Median(starts)/proof.Median(checkouts), "x-checkout")
}
