package syntax

import (
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"

	"github.com/bailey-forge/bailey/internal/memo"
)

// maxName is longer than the name of any file or language that Chroma knows.
const maxName = 255

// Language is a way to read code. The zero value finds nothing in it.
type Language struct{ lexer chroma.Lexer }

// Chroma tries each pattern of each lexer to find one, which takes milliseconds.
var (
	byFile = memo.New[string](1<<19, func(Language) int { return maxName })
	byName = memo.New[string](1<<17, func(Language) int { return maxName })
)

// commonest settles the extensions that several languages share. Chroma takes the first in the alphabet, such as Mathematica,
// to which `(*p)` opens a comment.
var commonest = map[string]string{".fs": "FSharp", ".m": "Objective-C", ".pp": "Puppet", ".sql": "SQL", ".v": "verilog"}

// Named returns the language that a word after a Markdown fence stands for.
func Named(name string) Language {
	if name == "" || len(name) > maxName {
		return Language{}
	}
	language, _ := byName.Get(strings.Clone(name), func() (Language, error) { return Language{lexers.Get(name)}, nil })
	return language
}

// OfFile returns the language of a file, by its name or else by the interpreter on its first line.
func OfFile(file, text string) Language {
	name := path.Base(file)
	if len(name) > maxName || name == "go.mod" { // which Chroma takes for AMPL
		return Language{}
	}
	if settled, ok := commonest[path.Ext(name)]; ok {
		return Named(settled)
	}
	language, _ := byFile.Get(strings.Clone(name), func() (Language, error) { return Language{match(name)}, nil })
	if first, _, _ := strings.Cut(text, "\n"); language.lexer == nil && strings.HasPrefix(first, "#!") {
		for word := range strings.FieldsSeq(first[2:]) {
			if program := path.Base(word); program != "env" && program[0] != '-' {
				return Named(program)
			}
		}
	}
	return language
}

// match asks Chroma only about a name that no pattern fits as it stands. Chroma would also try each pattern with a dozen
// endings such as .bak, which takes as long as colouring a hundred lines.
func match(name string) chroma.Lexer {
	var fitting chroma.PrioritisedLexers
	for _, lexer := range lexers.GlobalLexerRegistry.Lexers {
		if slices.ContainsFunc(lexer.Config().Filenames, func(pattern string) bool {
			fits, _ := path.Match(pattern, name) // a broken pattern fits nothing
			return fits
		}) {
			fitting = append(fitting, lexer)
		}
	}
	if len(fitting) == 0 {
		return lexers.Match(name)
	}
	sort.Sort(fitting)
	return fitting[0]
}
