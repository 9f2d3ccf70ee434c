package pid1

import (
	"os/exec"
	"strings"
	"testing"
)

// The package's documentation says why this matters.
func TestNoImportDelaysInit(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name := range strings.FieldsSeq(string(output)) {
		foreign := strings.Contains(name, ".") && !strings.Contains(name, "/sandbox/internal/")
		if foreign || name == "strings" || name == "sort" {
			t.Errorf("pid1 depends on %s", name)
		}
	}
}
