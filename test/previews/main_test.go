// Package previews drives the two ways into a live sandbox through the real binary: previews, and `run shell`.
package previews

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is not in:\n%s", phrase, text)
		}
	}
}

func lacks(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Fatalf("%q is in:\n%s", phrase, text)
		}
	}
}
