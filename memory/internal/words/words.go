// Package words turns prose and code, in any script, into the terms that are indexed and asked for.
//
// An identifier gives its parts and its whole, so parseConfig, parse_config and "parse config" all
// meet. Scripts that put no spaces between words give each character and each pair.
package words

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	maxTermBytes  = 64
	maxWordBytes  = 256 // longer runs are data, and are not split
	maxRemembered = 20_000
)

// Token is a term, and where in the text it stands.
type Token struct {
	Term       string
	Start, End int
	Compound   bool // it spans other tokens: a whole identifier, or a pair of characters
	Common     bool // a word such as "the", which says little
}

// Reader finds tokens, and remembers the words that it has met. Its zero value is ready, for one goroutine.
type Reader struct{ known map[string][]Token }

type class int

const (
	separator class = iota
	letter
	mark
	unspaced
	symbol
)

var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

func classOf(c rune) class {
	switch {
	case c < utf8.RuneSelf && (c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c)):
		return letter
	case c < utf8.RuneSelf || c == utf8.RuneError:
		return separator
	case unicode.IsMark(c) || c == 'ﾞ' || c == 'ﾟ':
		return mark
	case c == 'ー' || c == 'ｰ' || unicode.In(c, unspacedScripts...):
		return unspaced
	case unicode.IsLetter(c) || unicode.IsNumber(c):
		return letter
	case unicode.Is(unicode.So, c) && c >= '☀': // emoji, but not the lines that draw boxes
		return symbol
	}
	return separator
}

// next measures the word, or the one character with its marks, that text starts with.
func next(text string) (class, int) {
	first, size := utf8.DecodeRuneInString(text)
	kind := classOf(first)
	for kind != separator && size < len(text) {
		c, n := utf8.DecodeRuneInString(text[size:])
		if following := classOf(c); following != mark && (following != letter || kind != letter) {
			break
		}
		size += n
	}
	return kind, size + languageSign(text[:size], text[size:])
}

// languageSign is the length of the sign after a word that makes it the name of another language: C++, C# or F#.
func languageSign(word, rest string) int {
	sign := 0
	switch {
	case (word == "C" || word == "c") && strings.HasPrefix(rest, "++"):
		sign = len("++")
	case len(word) == 1 && strings.ContainsAny(word, "CcFf") && strings.HasPrefix(rest, "#"):
		sign = len("#")
	default:
		return 0
	}
	if after, _ := utf8.DecodeRuneInString(rest[sign:]); after < utf8.RuneSelf && unicode.IsLetter(after) { // as in main.c#L10
		return 0
	}
	return sign
}

// Tokens lists the tokens of a text in order. A compound follows its parts.
func (r *Reader) Tokens(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		var character Token // the latest of an unspaced script
		for at := 0; at < len(text); {
			kind, size := next(text[at:])
			start := at
			if at += size; kind == separator || kind == mark {
				continue
			}
			for _, t := range r.word(text[start:at]) {
				t.Start, t.End = t.Start+start, t.End+start
				if !yield(t) {
					return
				}
				if kind != unspaced {
					continue
				}
				if character.Term != "" && character.End == start &&
					!yield(Token{Term: character.Term + t.Term, Start: character.Start, End: at, Compound: true}) {
					return
				}
				character = t
			}
		}
	}
}

// Count gives how often each term stands in a text.
func (r *Reader) Count(text string) map[string]int {
	counts := map[string]int{}
	for t := range r.Tokens(text) {
		counts[t.Term]++
	}
	return counts
}

func (r *Reader) word(word string) []Token {
	if len(word) > maxWordBytes {
		return []Token{token(word[:maxWordBytes], 0, len(word))}
	}
	tokens, ok := r.known[word]
	if ok {
		return tokens
	}
	if r.known == nil || len(r.known) >= maxRemembered {
		r.known = map[string][]Token{}
	}
	word = strings.Clone(word) // or the map would keep the whole text alive
	for start, end := range parts(word) {
		tokens = append(tokens, token(word[start:end], start, end))
	}
	if len(tokens) > 1 {
		whole := token(strings.ReplaceAll(word, "_", ""), 0, len(word))
		whole.Compound = true
		tokens = append(tokens, whole)
	}
	r.known[word] = tokens
	return tokens
}

// parts cuts at underscores and where the case changes: HTTPServer_v2 is HTTP, Server and v2.
func parts(word string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		start, before := 0, rune(0)
		for at, c := range word + "_" {
			cut := c == '_'
			if unicode.IsUpper(c) {
				rest := word[at+utf8.RuneLen(c):]
				after, _ := utf8.DecodeRuneInString(rest)
				cut = unicode.IsLower(before) || (unicode.IsLower(after) && rest != "s") // but URLs is one word
			}
			if cut && at > start && !yield(start, at) {
				return
			}
			if before = c; c == '_' {
				start = at + 1
			} else if cut {
				start = at
			}
		}
	}
}

func token(word string, start, end int) Token {
	folded := fold(word)
	stemmer := snowballstem.NewEnv(regular(folded))
	english.Stem(stemmer)
	term := stemmer.Current()
	return Token{Term: term[:min(len(term), maxTermBytes)], Start: start, End: end, Common: common()[folded]}
}

// fold removes the differences of case, width and accent.
func fold(word string) string {
	if !strings.ContainsFunc(word, func(c rune) bool { return c >= utf8.RuneSelf }) {
		return strings.ToLower(word)
	}
	return norm.NFC.String(strings.Map(func(c rune) rune {
		if (c >= '\u0300' && c <= '\u036f') || unicode.Is(unicode.Variation_Selector, c) {
			return -1
		}
		return c
	}, norm.NFKD.String(cases.Fold().String(norm.NFKD.String(word)))))
}
