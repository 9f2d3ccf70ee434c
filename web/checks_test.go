package web

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
)

func TestAnExcerptShowsTheFailure(t *testing.T) {
	noise := strings.Repeat("ok\n", 100)
	for output, want := range map[string]string{noise + "--- FAIL: TestLogin\n" + noise: "ok\nok\n--- FAIL: TestLogin\nok", noise + "the end\n": "ok\nthe end"} {
		if got := new(placePage).Excerpt(api.Check{State: "failed", Output: output}); !strings.Contains(got, want) || strings.Count(got, "\n") != 11 {
			t.Errorf("the excerpt is %q", got)
		}
	}
}
