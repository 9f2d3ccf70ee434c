// Package syntax finds the comments, strings and keywords of source code, in one pass and with no grammar.
//
// A reviewer sees most diffs once, so no cache can make up for a slow lexer, and tables that
// are built at start-up would be paid for by every call of the command line.
package syntax

import (
	"strings"
	"unicode/utf8"
)

// Class is a kind of token, as the style sheet names it.
type Class byte

// The classes.
const (
	Comment  Class = 'c'
	String   Class = 's'
	Keyword  Class = 'k'
	Constant Class = 'v'
	Name     Class = 'f' // of a function, a key or a tag
)

// Token is a range of bytes in a line.
type Token struct {
	Start, End int
	Class      Class
}

// region is a comment or a string. One with no closing mark ends with its line.
type region struct {
	open, close string
	class       Class
	escapes     bool // a backslash hides the next byte
	multiline   bool
	spaced      bool // it does not start in the middle of a word
	leading     bool // it starts only at the start of a line
}

// Scanner reads the lines of one file in order. The zero Scanner finds nothing.
type Scanner struct {
	language *language
	inside   *region
	tokens   []Token
}

// Line returns the tokens of the next line, which are valid until the next call.
func (s *Scanner) Line(line string) []Token {
	s.tokens = s.tokens[:0]
	for at := 0; at < len(line) && s.language != nil; {
		end, class := s.token(line, at)
		if class != 0 {
			s.tokens = append(s.tokens, Token{at, end, class})
		}
		at = end
	}
	return s.tokens
}

func (s *Scanner) token(line string, at int) (end int, class Class) {
	if s.inside != nil {
		return s.finish(s.inside, line, at)
	}
	for i := range s.language.regions {
		r := &s.language.regions[i]
		if line[at] == r.open[0] && strings.HasPrefix(line[at:], r.open) &&
			(at == 0 || (!r.leading && (!r.spaced || strings.IndexByte(" \t=:,([{", line[at-1]) >= 0))) {
			return s.finish(r, line, at+len(r.open))
		}
	}
	if line[at] == '\\' {
		_, escaped := utf8.DecodeRuneInString(line[at+1:])
		return at + 1 + escaped, 0
	}
	for end = at; end < len(line) && (isWord(line[end]) || (end > at && strings.IndexByte(s.language.inWords, line[end]) >= 0)); {
		end++
	}
	if end == at {
		return at + 1, 0
	}
	return end, s.language.classify(line[:at], line[at:end], line[end:])
}

func (s *Scanner) finish(r *region, line string, at int) (int, Class) {
	s.inside = nil
	for ; at < len(line) && r.close != ""; at++ {
		if r.escapes && line[at] == '\\' {
			at++
		} else if strings.HasPrefix(line[at:], r.close) {
			end := at + len(r.close)
			if r.class == String && s.language.keys && strings.HasPrefix(line[end:], ":") {
				return end, Name
			}
			return end, r.class
		}
	}
	if r.multiline {
		s.inside = r
	}
	return len(line), r.class
}

func isWord(b byte) bool {
	return b == '_' || b >= 0x80 || ('0' <= b && b <= '9') || ('a' <= b|0x20 && b|0x20 <= 'z')
}

func (l *language) classify(before, word, after string) Class {
	const deepestIndent = 80
	if l.anyCase {
		word = strings.ToLower(word)
	}
	switch next := strings.TrimLeft(after, " "); {
	case l.tags && (strings.HasSuffix(before, "<") || strings.HasSuffix(before, "</")):
		return Keyword
	case l.tags && strings.HasPrefix(after, "="):
		return Name
	case l.keys && next != "" && (next[0] == ':' || next[0] == '=') && len(before) < deepestIndent && strings.Trim(before, " \t-") == "":
		return Name
	case l.prose:
		return 0
	case '0' <= word[0] && word[0] <= '9':
		return Constant
	case l.classes[word] != 0 && !strings.HasSuffix(before, "."):
		return l.classes[word]
	case strings.HasPrefix(after, "("):
		return Name
	}
	return 0
}
