package bench

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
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

// BenchmarkGigabyte sends 1 GB as an import, and as a push that the Jailer reads, and clones it. Half the files are text.
func BenchmarkGigabyte(b *testing.B) {
	const files, size = 125, 8_000_000
	f := rig.Start(b)
	start := f.Seed("source", rig.Files{"README.md": "A demo.\n"})
	c := f.Admin.Clone("source", "--bare", "--config=core.compression=0", "--config=pack.window=0")
	stream, fill := io.Pipe()
	go func() {
		fmt.Fprint(fill, "commit refs/heads/large\ncommitter Test <test@example.com> 1000000000 +0000\ndata 0\nfrom main\n")
		content := make([]byte, size)
		for i := range files {
			rand.Read(content)
			for at := 0; i%2 == 0 && at < size; at++ {
				content[at] = "abcdefghijklmnopqrstuvwxyz (),.\n"[content[at]%32]
			}
			fmt.Fprintf(fill, "M 100644 inline %d\ndata %d\n%s", i, size, content)
		}
		fill.Close()
	}()
	load := f.Admin.Command(c.Dir, "git", "fast-import", "--quiet", "--depth=0")
	load.Stdin = stream
	rig.Run(b, load).OK()
	for n := 0; b.Loop(); n++ {
		imported, judged := fmt.Sprint("imported", n), fmt.Sprint("judged", n)
		f.Admin.Run("repo", "create", imported).OK()
		f.Admin.Run("repo", "create", judged).OK()
		start.Git("push", f.URL(judged), "HEAD:main").OK()
		b.ReportMetric(serverGrowth(b, f, func() { c.Git("push", f.URL(judged), "large").OK() }), "push-MB")
		b.ReportMetric(serverGrowth(b, f, func() { f.Admin.Clone(judged, "--bare") }), "clone-MB")
		b.ReportMetric(serverGrowth(b, f, func() { c.Git("push", f.URL(imported), "large").OK() }), "import-MB")
	}
}
