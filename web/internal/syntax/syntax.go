// Package syntax finds the comments, strings and keywords of source code, with Chroma.
package syntax

import (
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/alecthomas/chroma/v2"
	"golang.org/x/sync/singleflight"

	"github.com/bailey-forge/bailey/internal/memo"
)

const (
	// MaxSize is the longest text that is worth reading to colour it.
	MaxSize = 1 << 20
	// Patience is how long a page should wait for all of its colours.
	Patience = 2 * time.Second
	// maxTime is how long one text is worked on. The lines that it has not reached by then stay plain.
	maxTime = 5 * time.Second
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
	Added    Class = 'a' // in a patch
	Deleted  Class = 'd'
)

// Token is a range of bytes in a line.
type Token struct {
	Start, End int32
	Class      Class
}

// Colours are the tokens of each of a text's lines. The zero value leaves every line plain.
type Colours [][]Token

// Line returns the tokens of a line, counted from 1.
func (c Colours) Line(n int) []Token {
	if n < 1 || n > len(c) {
		return nil
	}
	return c[n-1]
}

var (
	known = memo.New[string](8<<20, func(c Colours) (size int) {
		for _, line := range c {
			size += 24 + 12*cap(line)
		}
		return size
	})
	underWay singleflight.Group
	// turns bounds the lexers at work, since nothing can interrupt one within a token.
	turns = make(chan struct{}, 2*runtime.GOMAXPROCS(0))
)

// Highlight colours a text from its start up to a line. If ctx ends first it returns no colours, and the work goes on
// for the next reader.
func Highlight(ctx context.Context, language Language, text string, lastLine int) Colours {
	if language.lexer == nil || text == "" {
		return nil
	}
	key := fmt.Sprint(language.lexer.Config().Name, lastLine, sha256.Sum256([]byte(text)))
	if colours, ok := known.Peek(key); ok || ctx.Err() != nil {
		return colours
	}
	result := underWay.DoChan(key, func() (any, error) {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-time.After(maxTime):
			return Colours(nil), nil
		}
		return known.Get(key, func() (Colours, error) { return tokenise(language.lexer, text, lastLine), nil })
	})
	select {
	case r := <-result:
		return r.Val.(Colours)
	case <-ctx.Done():
		return nil
	}
}

func tokenise(lexer chroma.Lexer, text string, lastLine int) (colours Colours) {
	defer func() { _ = recover() }() // Chroma panics at a fault in a lexer's rules; the rest of the text stays plain
	rest, deadline := forLexer(text), time.Now().Add(maxTime)
	var line []Token
	var column int32
	for token := range tokensOf(lexer, rest) {
		if len(colours) >= lastLine || time.Until(deadline) < 0 {
			break
		}
		var whole bool
		if rest, whole = strings.CutPrefix(rest, token.Value); !whole {
			break // the lexer has dropped or changed some text, so its colours would land in the wrong places
		}
		class := classOf(token.Type)
		for piece := range strings.Lines(token.Value) {
			piece, ends := strings.CutSuffix(piece, "\n")
			line = extend(line, Token{column, column + int32(len(piece)), class})
			if column += int32(len(piece)); ends {
				colours, line, column = append(colours, line), nil, 0
			}
		}
	}
	return colours
}

// forLexer gives a text the line breaks and the valid UTF-8 that lexers expect, and leaves each byte in its column.
func forLexer(text string) string {
	clean := []byte(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n")
	for at := 0; at < len(clean); {
		r, size := utf8.DecodeRune(clean[at:])
		if r == utf8.RuneError && size == 1 {
			clean[at] = '?'
		}
		at += size
	}
	return string(clean)
}

func extend(line []Token, next Token) []Token {
	switch last := len(line) - 1; {
	case next.Class == 0 || next.Start == next.End:
	case last >= 0 && line[last].Class == next.Class && line[last].End == next.Start:
		line[last].End = next.End
	default:
		line = append(line, next)
	}
	return line
}

// classes has Chroma's types, and the groups that they fall into. The most exact one counts.
var classes = map[chroma.TokenType]Class{
	chroma.Comment: Comment, chroma.CommentPreproc: Keyword, chroma.CommentPreprocFile: String,
	chroma.LiteralString: String, chroma.LiteralStringInterpol: Keyword, chroma.LiteralNumber: Constant, chroma.LiteralDate: Constant,
	chroma.Keyword: Keyword, chroma.KeywordConstant: Constant, chroma.OperatorWord: Keyword,
	chroma.NameFunction: Name, chroma.NameClass: Name, chroma.NameTag: Name, chroma.NameDecorator: Name, chroma.NameBuiltin: Name,
	chroma.NameAttribute: Constant, chroma.NameConstant: Constant, chroma.NameEntity: Constant,
	chroma.GenericHeading: Name, chroma.GenericSubheading: Name, chroma.GenericPrompt: Comment,
	chroma.GenericInserted: Added, chroma.GenericDeleted: Deleted,
}

func classOf(t chroma.TokenType) Class {
	for _, group := range [...]chroma.TokenType{t, t.SubCategory(), t.Category()} {
		if class, ok := classes[group]; ok {
			return class
		}
	}
	return 0
}
