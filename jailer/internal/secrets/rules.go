package secrets

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

// namePrefix begins the rules for "name = value". It matches almost anywhere, so it is cut from
// their expressions and added to each match afterwards.
const (
	namePrefix     = `[\w.-]{0,50}?`
	namePrefixSize = 50
)

// lineReach bounds the "line" that an allow-list sees, so that many matches on a huge line stay cheap.
const lineReach = 200

type ruleSet struct {
	rules    []*rule
	keywords *keywordIndex
}

// rule is an entry of the gitleaks configuration. Its exported fields are read from there.
type rule struct {
	ID          string
	Regex       string
	Path        *pattern
	SecretGroup int
	Entropy     float64
	Keywords    []string
	Allowlists  []allowlist

	named      bool                 // the expression began with namePrefix
	wholeMatch bool                 // its groups are only parts of the secret
	inBase64   bool                 // it is sure enough to run on decoded text
	confirm    func(candidate) bool // a further test, or nil
	matcher    func() *matcher
}

type allowlist struct {
	Condition   string
	RegexTarget string
	Paths       []*pattern
	Regexes     []*pattern
	StopWords   []string
}

// pattern is a regular expression that is compiled on first use.
type pattern struct{ compiled func() *regexp.Regexp }

func lazily(source string) *pattern {
	return &pattern{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })}
}

func (p *pattern) UnmarshalText(source []byte) error {
	*p = *lazily(string(source))
	return nil
}

func anyMatch(patterns []*pattern, text []byte) bool {
	return slices.ContainsFunc(patterns, func(p *pattern) bool { return p.compiled().Match(text) })
}

// loadRules reads the rules that gitleaks embeds. Its own loader would compile them all at once.
func loadRules(adjust func(r *rule, shared allowlist), own ...*rule) *ruleSet {
	var file struct {
		Allowlist allowlist
		Rules     []*rule
	}
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &file); err != nil {
		panic("the embedded gitleaks rules do not parse: " + err.Error())
	}
	file.Rules = append(file.Rules, own...)
	for _, r := range file.Rules {
		r.named = strings.Contains(r.Regex, namePrefix)
		r.Regex = strings.ReplaceAll(r.Regex, namePrefix, "")
		adjust(r, file.Allowlist)
		r.matcher = sync.OnceValue(func() *matcher { return newMatcher(r.Regex) })
	}
	return &ruleSet{file.Rules, indexKeywords(file.Rules)}
}

// candidate is a match of a rule's expression that may still prove harmless.
type candidate struct {
	path                string
	line, match, secret []byte
	before              []byte // the part of match ahead of secret
}

func (r *rule) accepts(c candidate) bool {
	return (r.Entropy == 0 || entropy(c.secret) > r.Entropy) &&
		(r.confirm == nil || r.confirm(c)) &&
		!slices.ContainsFunc(r.Allowlists, func(a allowlist) bool { return a.allows(c) })
}

func (a allowlist) allows(c candidate) bool {
	target := c.secret
	switch a.RegexTarget {
	case "match":
		target = c.match
	case "line":
		target = c.line
	}
	byPath := c.path != "" && anyMatch(a.Paths, []byte(c.path))
	if a.Condition == "AND" {
		return (byPath || a.Paths == nil) && (a.Regexes == nil || anyMatch(a.Regexes, target)) &&
			(a.StopWords == nil || holdsAny(c.secret, a.StopWords))
	}
	return byPath || anyMatch(a.Regexes, target) || holdsAny(c.secret, a.StopWords)
}

func holdsAny(text []byte, words []string) bool {
	lower := string(bytes.ToLower(text))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
}

// entropy is Shannon's, in bits per byte.
func entropy(text []byte) (bits float64) {
	var counts [256]int
	for _, b := range text {
		counts[b]++
	}
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
