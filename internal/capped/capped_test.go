package capped

import (
	"io"
	"testing"
)

func TestTheStartAndTheLastWholeLinesAreKept(t *testing.T) {
	start, end := &Start{Limit: 6}, &End{Limit: 13}
	for _, line := range []string{"one\n", "two\n", "three\n", "four\n"} {
		if _, err := io.WriteString(io.MultiWriter(start, end), line); err != nil {
			t.Fatal(err)
		}
	}
	if start.String() != "one\ntw" || end.String() != "three\nfour\n" {
		t.Errorf("kept %q and %q", start, end)
	}
}
