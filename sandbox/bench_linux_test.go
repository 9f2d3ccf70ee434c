package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkStart times /bin/true from start to exit, here and under bubblewrap with the same
// namespaces. Bubblewrap has less to do: no Landlock, no seccomp filter and no /etc.
func BenchmarkStart(b *testing.B) {
	workspace := folder(b)
	bailey := func(b *testing.B) {
		if result, err := Run(b.Context(), Native{}, Spec{Command: []string{"/bin/true"}, Workspace: workspace}); err != nil || result.ExitCode != 0 {
			b.Fatal(result, err)
		}
	}
	bubblewrap := func(b *testing.B) {
		output, err := exec.Command("bwrap", "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts",
			"--unshare-cgroup", "--die-with-parent", "--new-session", "--ro-bind", "/usr", "/usr", "--ro-bind", "/bin", "/bin",
			"--ro-bind", "/lib", "/lib", "--ro-bind-try", "/lib64", "/lib64", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
			"--bind", workspace, WorkspacePath, "/bin/true").CombinedOutput()
		if err != nil {
			b.Fatalf("bwrap (Debian: bubblewrap): %v: %s", err, output)
		}
	}
	b.Run("bubblewrap", func(b *testing.B) {
		for b.Loop() {
			bubblewrap(b)
		}
	})
	b.Run("bailey", func(b *testing.B) {
		for b.Loop() {
			bailey(b)
		}
	})
	// Taking turns makes other load on the machine weigh on both alike.
	b.Run("ratio", func(b *testing.B) {
		var ours, theirs time.Duration
		for b.Loop() {
			ours += timed(b, bailey)
			theirs += timed(b, bubblewrap)
		}
		b.ReportMetric(float64(ours)/float64(theirs), "bailey/bubblewrap")
	})
}

// BenchmarkWatch reports the share of one core that watching the limits takes, for an idle command
// in a workspace of 10,000 files.
func BenchmarkWatch(b *testing.B) {
	workspace := folder(b)
	for i := range 10_000 {
		name := fmt.Sprintf("%s/%d/%d", workspace, i/20, i)
		check(b, os.MkdirAll(filepath.Dir(name), 0o755))
		check(b, os.WriteFile(name, nil, 0o644))
	}
	const seconds = 5
	var busy, total float64
	for b.Loop() {
		var output bytes.Buffer
		const threadTimes = "cut -d' ' -f1 /proc/1/task/*/schedstat"
		script := fmt.Sprintf("%s | sed s/^/-/; sleep %d; %[1]s", threadTimes, seconds)
		_, err := Run(b.Context(), Native{}, Spec{Command: shell(script), Workspace: workspace, Stdout: &output})
		check(b, err)
		for word := range strings.FieldsSeq(output.String()) {
			nanoseconds, err := strconv.ParseFloat(word, 64)
			check(b, err)
			busy += nanoseconds
		}
		total += seconds * 1e9
	}
	b.ReportMetric(100*busy/total, "%core")
}

// timed first lets the kernel clear up after the previous sandbox, which neither tool waits for.
func timed(b *testing.B, run func(*testing.B)) time.Duration {
	time.Sleep(5 * time.Millisecond)
	began := time.Now()
	run(b)
	return time.Since(began)
}
