// Package bench measures the real binary, each case beside its baseline in one run.
package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// serverMemory reads a field of proc_pid_status(5), in MB.
func serverMemory(b *testing.B, f *rig.Forge, field string) (mb float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", f.Pid()))
	_, value, _ := strings.Cut(string(status), field+":")
	if _, err := fmt.Sscan(value, &mb); err != nil {
		b.Fatal(err)
	}
	return mb / 1000
}
