package bench

import (
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// BenchmarkPreviewWake compares the first answer of a preview that sleeps with that of the same app, started outside the forge.
func BenchmarkPreviewWake(b *testing.B) {
	f := rig.Start(b, "--preview-idle", "1s")
	files := manyFiles(1000)
	files[".bailey/policy.yaml"], files["app.pl"] = "environment: {preview: {run: perl app.pl, port: 3000}}\n", rig.PreviewApp
	clone := f.Seed("demo", files)
	clone.Commit("Change", rig.Files{"version": "1\n"})
	clone.Git("push", "origin", "HEAD:work").OK()
	visitor, _, _ := f.Admin.Preview("demo", "work")
	wake := func() {
		if status, body := visitor.Load("/"); status != http.StatusOK {
			b.Fatal(body)
		}
	}
	var wakes, starts []time.Duration
	for b.Loop() {
		for range 7 {
			rig.Eventually(b, "the preview sleeps", func() bool { return len(f.Children()) == 0 })
			wakes, starts = append(wakes, proof.Timed(wake)), append(starts, appStart(b, clone))
		}
	}
	b.ReportMetric(proof.Median(wakes), "ms/wake")
	b.ReportMetric(proof.Median(wakes)-proof.Median(starts), "ms-added")
	b.ReportMetric(proof.Median(wakes)/proof.Median(starts), "x-own-start")
}

func appStart(b *testing.B, clone *rig.Clone) time.Duration {
	address := rig.Reserve(b)
	_, port, _ := net.SplitHostPort(address)
	app := clone.Actor.Command(clone.Dir, "perl", "app.pl")
	app.Env = append(app.Env, "PORT="+port)
	took := proof.Timed(func() {
		if err := app.Start(); err != nil {
			b.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if answer, err := http.Get("http://" + address); err == nil {
				_, _ = io.Copy(io.Discard, answer.Body)
				answer.Body.Close()
				return
			}
		}
		b.Fatal("the app did not start")
	})
	_ = app.Process.Kill()
	_ = app.Wait()
	return took
}
