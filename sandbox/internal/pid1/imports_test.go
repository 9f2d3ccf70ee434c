package pid1

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// The package's documentation says why this matters.
func TestItDoesNotWaitForPackageOS(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").CombinedOutput()
	if err != nil || slices.Contains(strings.Fields(string(output)), "os") {
		t.Errorf("pid1 must not depend on os: %v\n%s", err, output)
	}
}
