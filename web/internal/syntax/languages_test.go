package syntax

import (
	"strings"
	"testing"

	"github.com/alecthomas/chroma/v2/lexers"
)

func TestAFileGetsTheLexerThatChromaPicks(t *testing.T) {
	names := []string{"a.c.in", "a.go.bak", "Makefile.in", "CMakeLists.txt", "a.h", "a.ts", "LICENSE"}
	for _, lexer := range lexers.GlobalLexerRegistry.Lexers {
		if patterns := lexer.Config().Filenames; len(patterns) > 0 {
			names = append(names, strings.ReplaceAll(patterns[0], "*", "a"))
		}
	}
	for _, name := range names {
		if got, want := match(name), lexers.Match(name); got != want {
			t.Errorf("%s is read as %v, not as %v", name, got, want)
		}
	}
}
