package bench

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func BenchmarkRunInAWarmImage(b *testing.B) {
	const files, size = 10_000, 50_000
	content, bulk := strings.Repeat("x", size), registry.Files{}
	for i := range files {
		bulk[fmt.Sprintf("usr/share/d%d/f%d", i/100, i)] = content
	}
	name, _ := registry.Start(b).Push("large:1", registry.Image{Layers: [][]byte{registry.FromHost(b, "/bin/sh", "/bin/true").Layer(), bulk.Layer()}})
	f := rig.Start(b, "--allow-private-network")
	f.Seed("plain", rig.Files{".bailey/policy.yaml": "environment: {}\n"})
	f.Seed("image", rig.Files{".bailey/policy.yaml": fmt.Sprintf("environment: {image: %q}\n", name)})
	run := func(repo string) time.Duration {
		return proof.Timed(func() { f.Admin.Run("run", "start", repo, "warm", "--wait", "--", "true").OK() })
	}
	run("plain")
	pull := run("image")
	syscall.Sync() // or the runs would wait behind the image's files
	var plain, image []time.Duration
	for b.Loop() {
		for range 30 {
			plain, image = append(plain, run("plain")), append(image, run("image"))
		}
	}
	b.ReportMetric(pull.Seconds(), "s/pull")
	b.ReportMetric(proof.Median(image), "ms/run")
	b.ReportMetric(proof.Median(image)/proof.Median(plain), "x-no-image")
}
