package words

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// MaxTerms is how many different terms of a question count.
	MaxTerms = 256
	// maxPhraseTerms lets one bit of a uint64 stand for each term of a search.
	maxPhraseTerms = 64
)

// Keywords lists the different terms that a question is ranked by: all but the common ones, if it has others.
func (r *Reader) Keywords(question string) []string { return r.keywords(question, MaxTerms) }

// Topic lists the different terms that say what a task is about, in order. There may be none.
func (r *Reader) Topic(task string) (terms []string) {
	for t := range r.Tokens(task) {
		numbered := strings.HasSuffix(task[:t.Start], "#") && unicode.IsDigit(rune(task[t.Start])) // as in #123
		if !t.Common && !numbered && generic()[t.Term] == 0 && len(terms) < MaxTerms && !slices.Contains(terms, t.Term) {
			terms = append(terms, t.Term)
		}
	}
	return terms
}

// FileNames lists the first words of a text that could be paths.
func FileNames(text string) (names []string) {
	const limit = 20
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("`\"'()<>,;:?!", c) }) {
		if word = strings.TrimPrefix(strings.TrimRight(word, "."), "./"); strings.ContainsAny(word, "./") && len(names) < limit {
			names = append(names, word)
		}
	}
	return names
}

// TooLong reports whether a question has more keywords than count.
func (r *Reader) TooLong(question string) bool {
	return len(r.keywords(question, MaxTerms+1)) > MaxTerms
}

func (r *Reader) keywords(question string, limit int) []string {
	var keywords, rest []string
	for t := range r.Tokens(question) {
		list := &keywords
		if t.Common {
			list = &rest
		}
		if len(*list) < limit && !slices.Contains(*list, t.Term) {
			*list = append(*list, t.Term)
		}
	}
	if len(keywords) == 0 {
		return rest
	}
	return keywords
}

// Query is what someone typed into a search. Any text is one.
type Query struct {
	Phrases               []Phrase
	Terms                 []string // all that the phrases hold
	Kinds, Paths, Authors []string // in lower case
	Ignored               []string // what was typed and does not count: common words, and signs alone
	Surplus               []string // what was typed past the limit on terms, wholly or in part
}

// Phrase is a quoted passage or one typed word, such as os.ReadFile, whose parts must stand together.
type Phrase struct {
	Parts  []string
	Whole  string // of an identifier, which is as good as its parts
	Quoted bool
	Text   string
	common bool
}

// Parse never fails: a quote without a partner, or a filter without a value, is only text.
func (r *Reader) Parse(typed string) Query {
	var q Query
	filters := map[string]*[]string{"kind": &q.Kinds, "path": &q.Paths, "author": &q.Authors}
	for rest := strings.NewReplacer("“", `"`, "”", `"`).Replace(typed); ; {
		if rest = strings.TrimLeftFunc(rest, unicode.IsSpace); rest == "" {
			break
		}
		name, after, _ := strings.Cut(rest[:min(len(rest), len("author:x"))], ":")
		filter := filters[strings.ToLower(name)]
		if filter != nil && after != "" && !unicode.IsSpace(rune(after[0])) {
			value, _, following := cutItem(rest[len(name)+1:])
			*filter, rest = append(*filter, strings.ToLower(value)), following
			continue
		}
		value, quoted, following := cutItem(rest)
		q.add(r, value, quoted)
		rest = following
	}
	if slices.ContainsFunc(q.Phrases, func(p Phrase) bool { return !p.common }) {
		for _, p := range q.Phrases {
			if p.common {
				q.Ignored = append(q.Ignored, p.Text)
			}
		}
		q.Phrases = slices.DeleteFunc(q.Phrases, func(p Phrase) bool { return p.common })
	}
	for i, p := range q.Phrases {
		terms := slices.Clone(q.Terms)
		for _, term := range append(slices.Clone(p.Parts), p.Whole) {
			if term != "" && !slices.Contains(terms, term) {
				terms = append(terms, term)
			}
		}
		if len(terms) > maxPhraseTerms {
			for _, dropped := range q.Phrases[i:] {
				q.Surplus = append(q.Surplus, dropped.Text)
			}
			q.Phrases = q.Phrases[:i]
			break
		}
		q.Terms = terms
	}
	return q
}

func cutItem(text string) (value string, quoted bool, rest string) {
	if inner, opened := strings.CutPrefix(text, `"`); opened {
		if value, rest, quoted = strings.Cut(inner, `"`); quoted {
			return value, true, rest
		}
	}
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], false, text[end:]
	}
	return text, false, ""
}

func (q *Query) add(r *Reader, text string, quoted bool) {
	p, start := Phrase{Quoted: quoted, Text: text, common: !quoted}, -1
	for t := range r.Tokens(text) {
		if t.Compound {
			if t.Start <= start || strings.Trim(text[:t.Start], "_") == "" {
				p.Whole, p.common = t.Term, false
			}
			continue
		}
		if len(p.Parts) == maxPhraseTerms-1 {
			q.Surplus = append(q.Surplus, text)
			break
		}
		if start < 0 {
			start = t.Start
		}
		p.Parts, p.Whole, p.common = append(p.Parts, t.Term), "", p.common && t.Common
	}
	if len(p.Parts) > 0 {
		q.Phrases = append(q.Phrases, p)
	} else {
		q.Ignored = append(q.Ignored, text)
	}
}

// Possible returns a test of whether a text that holds some of the query's terms, one bit for each, could hold a phrase.
func (q Query) Possible(p Phrase) func(held uint64) bool {
	var parts, whole uint64
	for i, term := range q.Terms {
		if slices.Contains(p.Parts, term) {
			parts |= 1 << i
		}
		if term == p.Whole {
			whole = 1 << i
		}
	}
	return func(held uint64) bool { return held&parts == parts || held&whole != 0 }
}

// Span is a range of bytes.
type Span struct{ Start, End int }

// Find lists where each phrase stands in a text.
func (r *Reader) Find(text string, phrases []Phrase) [][]Span {
	found := make([][]Span, len(phrases))
	var recent []Token
	for t := range r.Tokens(text) {
		if !t.Compound {
			recent = append(recent[max(len(recent)-maxPhraseTerms, 0):], t)
		}
		for i, p := range phrases {
			n := len(p.Parts)
			switch {
			case t.Term == p.Whole || (n == 1 && t.Term == p.Parts[0]):
				found[i] = append(found[i], Span{t.Start, t.End})
			case !t.Compound && t.Term == p.Parts[n-1] && len(recent) >= n &&
				slices.EqualFunc(recent[len(recent)-n:], p.Parts, func(t Token, part string) bool { return t.Term == part }):
				found[i] = append(found[i], Span{recent[len(recent)-n].Start, t.End})
			}
		}
	}
	return found
}

// Loosen gives the query to try when no text holds every phrase: any word will do, and in an
// unspaced script any pair of characters. Quoted phrases stay as they are.
func (r *Reader) Loosen(q Query) Query {
	loose := Query{Kinds: q.Kinds, Paths: q.Paths, Authors: q.Authors, Terms: slices.Clone(q.Terms)}
	for _, p := range q.Phrases {
		loose.Phrases = append(loose.Phrases, p)
		for t := range r.Tokens(p.Text) {
			if kind, _ := next(p.Text[t.Start:]); kind == unspaced && t.Compound && !p.Quoted &&
				len(loose.Terms) < maxPhraseTerms && !slices.Contains(loose.Terms, t.Term) {
				loose.Terms, loose.Phrases = append(loose.Terms, t.Term), append(loose.Phrases, Phrase{Parts: []string{t.Term}})
			}
		}
	}
	return loose
}
