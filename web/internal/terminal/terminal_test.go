package terminal

import (
	"reflect"
	"strings"
	"testing"
)

func TestColoursLastAcrossLinesAndOtherControlsAreDropped(t *testing.T) {
	got := Lines("\x1b[1;31mFAIL\r\nstill\x1b[m\x1b[2K <b>\x1b[38;5;31m\a")
	want := [][]Span{{{"FAIL\n", "red", true}}, {{"still", "red", true}, {Text: " <b>"}, {Text: `\a`}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("\x1b[92mok\x1b[0m\x1b]0;title\a\n")
	f.Fuzz(func(t *testing.T, output string) {
		for _, line := range Lines(output) {
			for _, span := range line {
				if strings.ContainsAny(span.Text, "\x1b\r\a") {
					t.Errorf("a control character is left in %q", span.Text)
				}
			}
		}
	})
}
