// Package browser_test uses the web pages as a person does.
package browser_test

import (
	"os/exec"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
)

func TestMain(m *testing.M) { chrome.Main(m) }

func TestScriptsKeepToTheirTypes(t *testing.T) {
	t.Parallel()
	if out, err := exec.CommandContext(t.Context(), "npm", "run", "--silent", "--prefix", "../tools", "typecheck").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
