package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func BenchmarkRunInAWarmPlace(b *testing.B) {
	f := rig.Start(b)
	f.Seed("demo", rig.Files{"README.md": "demo\n"})
	run := func() { f.Admin.Run("run", "start", "demo", "warm", "--wait", "--", "true").OK() }
	run()
	var runs, whoamis []time.Duration
	for b.Loop() {
		for range 10 {
			runs, whoamis = append(runs, proof.Timed(run)), append(whoamis, proof.Timed(func() { f.Admin.Run("whoami").OK() }))
		}
	}
	b.ReportMetric(proof.Median(runs), "ms/run")
	b.ReportMetric(proof.Median(runs)/proof.Median(whoamis), "x-whoami")
}

// stepTimes runs n steps that each change one file, and returns the time from each one's record to the next.
func stepTimes(f *rig.Forge, n int, file string) (times []time.Duration) {
	script := fmt.Sprintf(`for n in $(seq %d); do bailey step edit -- sh -c "echo $n $(date +%%N) > %s"; done`, n+1, file)
	steps := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "steps", "--wait", "--", "sh", "-ec", script).Steps
	for i := range n {
		times = append(times, steps[i+1].Ended.Sub(steps[i].Ended))
	}
	return times
}

func manyFiles(count int) rig.Files {
	files := rig.Files{}
	for i := range count {
		files[fmt.Sprintf("d%d/e%d/f%d.txt", i/1000, i/25%40, i)] = strings.Repeat(fmt.Sprintln("line", i), 20)
	}
	return files
}

func BenchmarkRunStepInALargeTree(b *testing.B) {
	f := rig.Start(b)
	clone := f.Seed("demo", manyFiles(10_000))
	const file = "d0/e0/f0.txt"
	commit := `date +%N > ` + file + `; git -c core.fsync=all add -A && git -c core.fsync=all commit -qm Edit`
	var steps, commits []time.Duration
	for b.Loop() {
		steps = append(steps, stepTimes(f, 20, file)...)
		for range 20 {
			commits = append(commits, proof.Timed(func() { rig.Run(b, f.Admin.Command(clone.Dir, "sh", "-ec", commit)).OK() }))
		}
	}
	b.ReportMetric(proof.Median(steps), "ms/step")
	b.ReportMetric(proof.Median(steps)/proof.Median(commits), "x-git-commit")
}

func BenchmarkRunThousandthStep(b *testing.B) {
	f := rig.Start(b)
	f.Seed("demo", rig.Files{"README.md": "demo\n"})
	var early, late []time.Duration
	for b.Loop() {
		times := stepTimes(f, 1025, "count.txt")
		early, late = append(early, times[5:55]...), append(late, times[975:]...)
	}
	b.ReportMetric(proof.Median(late), "ms/step")
	b.ReportMetric(proof.Median(late)/proof.Median(early), "x-step-10")
}

func BenchmarkRunThousandAsleep(b *testing.B) {
	const runs = 1000
	for b.Loop() {
		f := rig.Start(b)
		f.Seed("demo", rig.Files{"README.md": "demo\n"})
		count := func(state string) int {
			return len(rig.JSON[[]api.Run](f.Admin, "run", "list", "demo", "--state", state))
		}
		f.Admin.Run("run", "start", "demo", "first", "--wait", "--", "true").OK()
		fresh := serverMemory(b, f, "RssAnon")
		for range 20 { // so that what the forge builds once, and its heap's headroom, are in the baseline
			f.Admin.Run("run", "start", "demo", "first", "--wait", "--", "bailey", "sleep", "1ms").OK()
		}
		before := serverMemory(b, f, "RssAnon")
		for i := range runs {
			f.Admin.Run("run", "start", "demo", fmt.Sprint("place-", i), "--", "bailey", "sleep", "1d").OK()
		}
		rig.Eventually(b, "all runs sleep", func() bool { return count("queued")+count("running") == 0 })
		// This much includes the Places, the index of it all, and garbage.
		b.ReportMetric(serverMemory(b, f, "RssAnon")-before, "MB-grown")
		processes := 0
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", f.Pid()))
		for _, path := range threads {
			children, _ := os.ReadFile(path)
			processes += len(strings.Fields(string(children)))
		}
		b.ReportMetric(float64(processes), "processes")
		if asleep := count("sleeping"); asleep != runs {
			b.Fatalf("%d runs sleep", asleep)
		}
		f.Stop()
		f.Start()
		f.Admin.Run("run", "start", "demo", "first", "--wait", "--", "true").OK()
		b.ReportMetric(serverMemory(b, f, "RssAnon")-fresh, "MB-after-restart")
	}
}
