package syntax

import (
	"iter"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/dlclark/regexp2/v2"
	regex "github.com/dlclark/regexp2/v2/syntax"
)

// tokensOf gives the tokens that a lexer finds in a text which ends with a line break. Chroma's own loop tries every rule
// at each token, and copies every group of each match. This one applies the same rules, without that work, in less than half the time.
func tokensOf(lexer chroma.Lexer, text string) iter.Seq[chroma.Token] {
	// Raku's lexer changes its rules as it reads.
	if regular, ok := lexer.(*chroma.RegexLexer); ok && lexer.Config().Name != "Raku" {
		table, _ := ruleTables.LoadOrStore(regular, sync.OnceValue(func() *ruleTable { return newRuleTable(regular) }))
		return table.(func() *ruleTable)().tokens(text)
	}
	return func(yield func(chroma.Token) bool) {
		if next, err := lexer.Tokenise(&chroma.TokeniseOptions{State: root}, text); err == nil {
			next.Stdlib()(yield)
		}
	}
}

// root is the state in which a lexer starts.
const root = "root"

// ruleTables has a function for each lexer that has been used, which returns its table.
var ruleTables sync.Map

// ruleTable has a lexer's rules, by state.
type ruleTable struct {
	lexer *chroma.RegexLexer
	rules map[string][]tableRule
}

type tableRule struct {
	*chroma.CompiledRule
	neverStarts *[utf8.RuneSelf]bool // the ASCII characters at which it need not be tried
}

// newRuleTable compiles a copy of the lexer with one more state, since Chroma shows compiled rules only to a rule's mutator.
func newRuleTable(lexer *chroma.RegexLexer) *ruleTable {
	const probe = "show the rules"
	var compiled chroma.CompiledRules
	show := chroma.MutatorFunc(func(state *chroma.LexerState) error {
		compiled, state.Stack = state.Rules, nil
		return nil
	})
	t := &ruleTable{rules: map[string][]tableRule{}, lexer: chroma.MustNewLexer(lexer.Config(), func() chroma.Rules {
		return lexer.MustRules().Merge(chroma.Rules{probe: {{Mutator: show}}})
	})}
	t.lexer.SetRegistry(lexers.GlobalLexerRegistry)
	_, _ = chroma.Tokenise(t.lexer, &chroma.TokeniseOptions{State: probe}, "\n") // with no rules, all text is plain
	known := map[*chroma.CompiledRule]*[utf8.RuneSelf]bool{}                     // states share the rules that they include
	for state, rules := range compiled {
		for _, rule := range rules {
			if known[rule] == nil {
				known[rule] = neverStarts(rule.Regexp.String())
			}
			t.rules[state] = append(t.rules[state], tableRule{rule, known[rule]})
		}
	}
	return t
}

// neverStarts asks the engine of the patterns which characters no match starts with. It may know of none.
func neverStarts(pattern string) *[utf8.RuneSelf]bool {
	var never [utf8.RuneSelf]bool
	tree, err := regex.Parse(pattern, regex.ParseOptions{})
	if err != nil {
		return &never
	}
	if code, err := regex.Write(tree); err == nil && code.FcPrefix != nil {
		for c := range rune(len(never)) {
			first := &code.FcPrefix.PrefixSet // which has only lower case if the pattern ignores case
			never[c] = !first.Contains(c) && (!code.FcPrefix.CaseInsensitive || !first.Contains(unicode.ToLower(c)))
		}
	}
	return &never
}

func (t *ruleTable) match(state *chroma.LexerState) (*chroma.CompiledRule, *regexp2.Match) {
	next := state.Text[state.Pos]
	for _, rule := range t.rules[state.State] {
		if next < utf8.RuneSelf && rule.neverStarts[next] {
			continue
		}
		if match, _ := rule.Regexp.FindRunesMatchStartingAt(state.Text, state.Pos); match != nil && match.RuneIndex == state.Pos {
			return rule.CompiledRule, match
		}
	}
	return nil, nil
}

func (t *ruleTable) tokens(text string) iter.Seq[chroma.Token] {
	return func(yield func(chroma.Token) bool) {
		state := &chroma.LexerState{Lexer: t.lexer, Registry: lexers.GlobalLexerRegistry, Text: []rune(text), Stack: []string{root}, MutatorContext: map[any]any{}}
		take := func(runes int) (taken string) {
			size := 0
			for _, r := range state.Text[state.Pos:][:runes] {
				size += utf8.RuneLen(r)
			}
			taken, text, state.Pos = text[:size], text[size:], state.Pos+runes
			return taken
		}
		for more := true; more && text != ""; {
			if len(state.Stack) == 0 {
				yield(chroma.Token{Type: chroma.Error, Value: text})
				return
			}
			state.State = state.Stack[len(state.Stack)-1]
			switch rule, match := t.match(state); {
			case rule != nil:
				more = apply(rule, match, take(match.RuneLength), state, yield)
			case text[0] == '\n' && state.State != root: // as after a string that is not closed
				state.Stack = []string{root}
			default:
				more = yield(chroma.Token{Type: chroma.Error, Value: take(1)})
			}
		}
	}
}

// apply changes the state as a rule says, and yields the tokens of its match. It reports whether to go on.
func apply(rule *chroma.CompiledRule, match *regexp2.Match, matched string, state *chroma.LexerState, yield func(chroma.Token) bool) bool {
	kind, whole := rule.Type.(chroma.TokenType)
	if state.Groups = nil; !whole || rule.Mutator != nil {
		for _, group := range match.Groups() {
			state.Groups = append(state.Groups, group.String())
		}
	}
	switch {
	case rule.Mutator != nil && rule.Mutator.Mutate(state) != nil:
		return false
	case whole:
		return kind == chroma.Ignore || yield(chroma.Token{Type: kind, Value: matched})
	case rule.Type != nil:
		for token := range rule.Type.Emit(state.Groups, state).Stdlib() {
			if token.Type != chroma.Ignore && !yield(token) {
				return false
			}
		}
	}
	return true
}
