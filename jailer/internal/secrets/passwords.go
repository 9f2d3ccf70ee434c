package secrets

import (
	"bytes"
	"slices"
	"strings"
)

// passwordRules find generated passwords that hold symbols, at which the other rules stop reading.
func passwordRules() []*rule {
	const name = `(?i:passw(?:or)?d|passphrase|_pass|_pwd|secret(?:[_-]?key)?)`
	keywords := []string{"passw", "passphrase", "_pass", "_pwd", "secret"}
	return []*rule{
		{
			ID: "password", Keywords: keywords, confirm: isRandomWithSymbols,
			Regex: name + `(?:["']\]?|: ?\w{3,10})?[ \t]{0,20}(?::=|=>|[:=])[ \t]{0,20}(?:"([!#-~]{12,100})"|'([!-&(-~]{12,100})')`,
		},
		{ // Without quotes, as in a .env or YAML file, the value is the rest of the line.
			ID: "password", Keywords: keywords, confirm: func(c candidate) bool { return isRandomWithSymbols(c) && !expression.compiled().Match(c.secret) },
			Regex: name + `(?:=| = |: )([!#-&(-~]{12,100})(?:[\r\n]|$)`,
		},
		{ID: "url-password", Keywords: []string{"://"}, confirm: isRandomWithSymbols, Regex: `://[\w.%+-]{0,100}:([!#-&(-.0-~]{12,100})@[\w$\[{<]`},
	}
}

var (
	// expression is a variable, a call or a subscript, several statements of minified code, or the rest of a URL's query.
	expression = lazily(`^[$@&*!:]?\w+(?:(?:\.|->|::|\?\.|!\.)\w+)*(?:[(\[{<].*[)\]}>])?[!?]?[;,)]*$|\w\.\w.*\w\.\w|&[a-z_]{2,}=`)
	// notPassword is a template, a regular expression, escaped bytes, or a password's hash or ciphertext.
	notPassword = lazily(`[$#%{][{(][\w .:-]+[})]|\$[A-Z_]{4}|[aA0]-[zZ9]|\(\?[:=!i]|\\[xu][0-9a-fA-F]{2}|%[0-9a-fA-F]{2}.*%[0-9a-fA-F]{2}|` +
		`^\$\w[\w-]*\$.*\$|^\$[PHS]\$|^[\w:-]{3,}\$.*\$.{20}|^\{\w+\}|^ENC[\[(]|^(?:AQ|v\d|sha\d+):|://`)

	fromLeet = strings.NewReplacer("@", "a", "4", "a", "3", "e", "0", "o", "$", "s", "5", "s", "1", "i", "7", "t")
	// typedWords mark a password that a person made up, however they spelled them.
	typedWords = []string{"pass", "word", "secret", "secur", "strong", "test", "admin", "example", "change"}
)

// isRandomWithSymbols wants a value that keeps changing between small letters, capitals, digits and symbols,
// and whose letters and digits look random by themselves.
func isRandomWithSymbols(c candidate) bool {
	value := c.secret
	if !bytes.ContainsAny(value, "!#$%&()*,:;<>?@[]^{|}~") || notPassword.compiled().Match(value) ||
		holdsAny([]byte(fromLeet.Replace(string(value))), typedWords) {
		return false
	}
	changes := 0
	for i := 1; i < len(value); i++ {
		if a, b := value[i-1], value[i]; isLower(a) != isLower(b) || isUpper(a) != isUpper(b) || isDigit(a) != isDigit(b) {
			changes++
		}
	}
	plain := slices.DeleteFunc(bytes.Clone(value), func(b byte) bool { return b == '_' || !isWordByte(b) })
	return len(plain) >= 8 && changes >= len(value)*2/5 && mixesCharacters(plain, max(4, len(plain)/3))
}
