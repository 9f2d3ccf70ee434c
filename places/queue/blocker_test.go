package queue

import "testing"

func TestQuotedOutputKeepsItsTabsAndCannotDriveATerminal(t *testing.T) {
	if got := lastLines("ok\tdemo\r\n\x1b[2Ja\rb\n"); got != "\n  | ok\tdemo\n  | \\x1b[2Ja\\rb" {
		t.Errorf("got %q", got)
	}
}
