package mcpd

import (
	"slices"
	"strings"
	"unicode"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/describe"
)

const (
	maxDeclared = 6
	maxTerms    = 32
)

// search declares the operations that fit a query best, and names the others that fit at all.
func search(operations []command.Signature, query string) string {
	terms := stems(query)
	terms = terms[:min(len(terms), maxTerms)]
	scores := map[string]int{}
	var found []command.Signature
	for _, sig := range operations {
		if scores[sig.Name] = score(sig, terms); scores[sig.Name] > 0 {
			found = append(found, sig)
		}
	}
	if len(found) == 0 {
		return "// Search for one of these to see its types.\n" + index(operations)
	}
	slices.SortStableFunc(found, func(a, b command.Signature) int { return scores[b.Name] - scores[a.Name] })
	if len(found) <= maxDeclared {
		return describe.TypeScript(found)
	}
	return describe.TypeScript(found[:maxDeclared]) + "\n// Also:\n" + index(found[maxDeclared:min(len(found), 4*maxDeclared)])
}

// score counts a word most in an operation's name, and least in its types.
func score(sig command.Signature, terms []string) (total int) {
	name := stems(sig.Name + " " + describe.Method(sig.Name))
	summary, declaration := stems(sig.Summary), stems(describe.TypeScript([]command.Signature{sig}))
	for _, term := range terms {
		switch {
		case term == name[0] && sig.Paged(): // most work on a thing starts by listing it
			total += 12
		case slices.Contains(name, term):
			total += 8
		case slices.Contains(summary, term):
			total += 3
		case slices.Contains(declaration, term):
			total += 2
		}
	}
	return total
}

// stems are the words that carry meaning, cut so that "Places" finds "place" and "failing" finds "failed".
func stems(text string) (all []string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if len(word) > 2 && !slices.Contains([]string{"the", "and", "for", "with", "that", "bailey"}, word) {
			word = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(word, "ing"), "ed"), "es")
			all = append(all, word[:min(len(word), 6)])
		}
	}
	return all
}

func index(operations []command.Signature) string {
	var out strings.Builder
	for _, sig := range operations {
		out.WriteString("// bailey." + describe.Method(sig.Name) + ": " + sig.Summary + "\n")
	}
	return out.String()
}
