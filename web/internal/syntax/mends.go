package syntax

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// Some of Chroma's lexers take code for a comment or a string, which hides it from a reviewer. These replace them, with
// Chroma's own rules and a few that go first. No rule is read until a file needs it.
func init() {
	javaScript, typeScript := lexers.Get("JavaScript"), *lexers.Get("TypeScript").Config()
	typeScript.Aliases, typeScript.Filenames = []string{"ts"}, []string{"*.ts", "*.mts", "*.cts"}
	tsx := typeScript
	tsx.Name, tsx.Aliases, tsx.Filenames = "TSX", []string{"tsx"}, []string{"*.tsx"}
	register(javaScript.Config(), javaScript, mendScript, addElements)
	register(lexers.Get("react").Config(), javaScript, mendScript, addElements)
	register(&typeScript, javaScript, mendScript, addTypes) // in which <T>x is a cast
	register(&tsx, javaScript, mendScript, addTypes, addElements)
	for name, mend := range map[string]func(chroma.Rules){"Bash": mendShell, "YAML": mendYAML, "Rust": mendRust} {
		register(lexers.Get(name).Config(), lexers.Get(name), mend)
	}
}

func register(config *chroma.Config, base chroma.Lexer, mends ...func(chroma.Rules)) {
	lexers.Register(chroma.MustNewLexer(config, func() chroma.Rules {
		rules := base.(*chroma.RegexLexer).MustRules().Clone()
		for _, mend := range mends {
			mend(rules)
		}
		return rules
	}))
}

func first(rules chroma.Rules, state string, added ...chroma.Rule) {
	rules[state] = slices.Concat(added, rules[state])
}

// rule gives a pattern a token's type, and enters states. The state "#pop" leaves the current one.
func rule(pattern string, emitter chroma.Emitter, states ...string) chroma.Rule {
	r := chroma.Rule{Pattern: pattern, Type: emitter}
	if len(states) > 0 {
		r.Mutator = chroma.Push(states...)
	}
	return r
}

// beforeValue is the state of Chroma's JavaScript in which a slash starts a regular expression.
const beforeValue = "slashstartsregex"

var openBrace = rule(`\{`, chroma.Punctuation, "braces", beforeValue)

func mendScript(rules chroma.Rules) {
	first(rules, "root",
		rule(`"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?`, chroma.LiteralString),
		rule(`(?<!\.)\.[$_a-zA-Z][\w$]*`, chroma.Name), // a property, even if it is called default
		rule(`=>`, chroma.Punctuation, beforeValue))
	first(rules, beforeValue,
		rule(`/(?![/*])(?:\\.|[^[/\\\n]|\[(?:\\.|[^\]\\\n])*])+/[a-z]*`, chroma.LiteralStringRegex, "#pop"),
		rule(`/(?![/*])`, chroma.Operator, "#pop"))
	first(rules, "interp-inside", openBrace)
	rules["braces"] = []chroma.Rule{openBrace, rule(`\}`, chroma.Punctuation, "#pop"), chroma.Include("root")}
}

func addTypes(rules chroma.Rules) {
	first(rules, "root",
		rule(`(?:type|namespace|declare|readonly|as|satisfies|keyof|infer|is|asserts|from)(?= +[\w"'{(\[])`, chroma.Keyword),
		rule(`(?:string|number|bigint|symbol|object|any|unknown|never)\b(?![:.(])`, chroma.KeywordType),
		rule(`!(?<=[\w)\]]!)(?!=)`, chroma.Operator), // which says that a value is not null
		rule(`@\w+`, chroma.NameDecorator))
}

// addElements reads JSX, whose text is neither code, a string nor a comment. An element starts only where a value can.
func addElements(rules chroma.Rules) {
	const (
		name           = `([A-Za-z_$][\w$.:-]*(?=[\s/<>])|(?=>))`
		typeParameters = `const\s|\w+\s+(?:extends\s|=)|[A-Z]\w*>\((?![^\n]*</)`
	)
	tag := chroma.ByGroups(chroma.Punctuation, chroma.NameTag)
	first(rules, beforeValue, rule(`(<)(?!`+typeParameters+`)`+name, tag, "#pop", "tag"))
	rules["tag"] = []chroma.Rule{
		chroma.Include("commentsandwhitespace"),
		openBrace,
		rule(`/>`, chroma.Punctuation, "#pop"),
		rule(`>`, chroma.Punctuation, "#pop", "children"),
		rule(`"[^"]*"|'[^']*'`, chroma.LiteralString),
		rule(`[\w$.:-]+`, chroma.NameAttribute),
		rule(`=|<(?:[^<>]|<[^<>]*>)*>`, chroma.Text), // or its type arguments
	}
	rules["children"] = []chroma.Rule{
		openBrace,
		rule(`(</)([\w$.:-]*)(\s*>)`, chroma.ByGroups(chroma.Punctuation, chroma.NameTag, chroma.Punctuation), "#pop"),
		rule(`(<)`+name, tag, "tag"),
		rule(`[^<{]+`, chroma.Text),
	}
}

func mendShell(rules chroma.Rules) {
	text := chroma.LiteralString
	first(rules, "basic",
		rule(`#(?<=[^\s;&|(]#|\\.#)`, chroma.Text), // within a word
		// A here-document starts on the next line, and ends at a line with nothing but its word.
		rule(`(<<-?[ \t]*[\\'"]?)([\w!-]+)(['"]?)(.*\n)((?s:.*?)^\t*\2$)`, chroma.ByGroups(text, text, text, chroma.UsingSelf("root"), text)),
		rule(`<<<?`, chroma.Operator))
	first(rules, "paren", rule(`\(`, chroma.Operator, "paren"))
}

func mendYAML(rules chroma.Rules) {
	// Two slashes start no comment, and a value's comment starts at its first # and not its last.
	for _, state := range []string{"root", "value"} {
		rules[state] = slices.DeleteFunc(rules[state], func(r chroma.Rule) bool {
			return strings.Contains(r.Pattern, "//.*") || strings.HasSuffix(r.Pattern, ".*") || strings.HasSuffix(r.Pattern, "(#.*)")
		})
	}
	rules["value"] = append(rules["value"], rule(`[^{}\[\]?,:!*&].*?(?=[ \t]#|$)`, chroma.Literal))
	first(rules, "root",
		rule(`#(?<=\S#)`, chroma.Literal),
		rule(`'(?:''|[^'])*'`, chroma.LiteralString),
		// A block of text goes on while its lines are empty, or indented as far as its first.
		rule(`([|>][-+\d]*)( +#.*| *)(\n(?: *\n)*( +).*(?:\n(?:\4.*| *$))*)`, chroma.ByGroups(chroma.Punctuation, chroma.Comment, chroma.LiteralString, nil)))
}

func mendRust(rules chroma.Rules) {
	comment := rule(`//.*`, chroma.Comment) // documentation too, which is no string
	first(rules, "base", comment, rule(`/\*`, chroma.Comment, "comment"))
	first(rules, "attribute[", comment, rule(`[^"\[\]/]+`, chroma.CommentPreproc))
}
