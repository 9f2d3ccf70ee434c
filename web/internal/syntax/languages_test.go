package syntax

import (
	"slices"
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

func TestCodeInASharedExtensionIsNoComment(t *testing.T) {
	for name, code := range map[string]string{"a.m": "return (*p) + 1;", "a.sql": "SELECT a #> b FROM c;", "a.v": "always @(*) a = 1;",
		"a.fs": "let a = ( b )", "a.pp": "class a { b => 1 }"} {
		tokens := Highlight(t.Context(), OfFile(name, code), code, 1).Line(1)
		if len(tokens) == 0 || slices.ContainsFunc(tokens, func(t Token) bool { return t.Class == Comment }) {
			t.Errorf("in %s, %q has the tokens %v", name, code, tokens)
		}
	}
}
