package syntax

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/alecthomas/chroma/v2"
)

// Each lexer also reads the other languages, which takes it through its errors and rare states.
func TestTokensAreThoseOfChromasOwnLoop(t *testing.T) {
	texts := []string{"SELECT a FROM b; select 'é' \"open\n<<EOF\n/* 世界\n", "#if a\n<p Class=x>{{ `${a}` }}</P>\n#end\n"}
	for _, pattern := range []string{"*.go", "../../../Makefile", "../../../scripts/dist", "../../../.golangci.yml", "../../../templates/static/*.js", "../../../templates/pages/*.html"} {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Fatalf("no file is called %s", pattern)
		}
		text, err := os.ReadFile(files[0])
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, forLexer(string(text[:min(len(text), 2000)])))
	}
	for _, name := range []string{"go", "c", "python", "js", "ts", "rust", "ruby", "bash", "yaml", "html", "css", "sql", "make", "haxe", "md"} {
		lexer := Named(name).lexer
		for _, text := range texts {
			want, err := chroma.Tokenise(lexer, &chroma.TokeniseOptions{State: root}, text)
			if got := slices.Collect(tokensOf(lexer, text)); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s reads %.40q with %d tokens, and Chroma with %d that differ: %v", name, text, len(got), len(want), err)
			}
		}
	}
}
