package bench

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// serverGrowth reports how far the server's resident memory rose during work, in MB.
func serverGrowth(b *testing.B, f *rig.Forge, work func()) float64 {
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", f.Pid()), []byte("5"), 0); err != nil { // resets the peak
		b.Fatal(err)
	}
	before := serverMemory(b, f, "VmHWM")
	work()
	return serverMemory(b, f, "VmHWM") - before
}

// BenchmarkGigabyte imports 1 GB that does not compress, and clones it.
func BenchmarkGigabyte(b *testing.B) {
	const files, size = 125, 8_000_000
	f := rig.Start(b)
	f.Admin.Run("repo", "create", "source").OK()
	c := f.Admin.Clone("source", "--bare", "--config=core.compression=0", "--config=pack.window=0")
	stream := []io.Reader{strings.NewReader("commit refs/heads/main\ncommitter Test <test@example.com> 1000000000 +0000\ndata 0\n")}
	for i := range files {
		stream = append(stream, strings.NewReader(fmt.Sprintf("M 100644 inline %d.bin\ndata %d\n", i, size)), io.LimitReader(rand.Reader, size))
	}
	load := f.Admin.Command(c.Dir, "git", "fast-import", "--quiet", "--depth=0")
	load.Stdin = io.MultiReader(stream...)
	rig.Run(b, load).OK()
	for n := 0; b.Loop(); n++ {
		repo := fmt.Sprint("large", n)
		f.Admin.Run("repo", "create", repo).OK()
		b.ReportMetric(serverGrowth(b, f, func() { c.Git("push", f.URL(repo), "main").OK() }), "push-MB")
		b.ReportMetric(serverGrowth(b, f, func() { f.Admin.Clone(repo, "--bare") }), "clone-MB")
	}
}
