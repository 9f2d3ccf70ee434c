package sandbox

import (
	"os/exec"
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
			began := time.Now()
			bailey(b)
			between := time.Now()
			bubblewrap(b)
			ours, theirs = ours+between.Sub(began), theirs+time.Since(between)
		}
		b.ReportMetric(float64(ours)/float64(theirs), "bailey/bubblewrap")
	})
}
