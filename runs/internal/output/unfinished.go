package output

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/jailer"
)

// The secrets that can have spaces within: a private key, and a quoted password for curl.
var (
	keyStart     = regexp.MustCompile(`(?i)-----BEGIN[ \w-]*PRIVATE KEY`)
	keyEnd       = regexp.MustCompile(`(?i)-----END[ \w-]*KEY(?: BLOCK)?-----`)
	openPassword = regexp.MustCompile(`(?s)\bcurl\b.*\s(?:-u|--user)[= \t]*("[^"]*|'[^']*)$`)
)

// MaskUnfinished masks a text that is still being written, and leaves off a tail that could begin a secret.
// The rules know a secret only once it is whole, so that tail is at least the unfinished word.
func MaskUnfinished(text string) string {
	text = jailer.Mask(text[:lastWord(text)])
	for _, start := range keyStart.FindAllStringIndex(text, -1) {
		if !keyEnd.MatchString(text[start[1]:]) {
			text = text[:start[0]]
			break
		}
	}
	if open := openPassword.FindStringSubmatchIndex(text); open != nil {
		text = text[:open[2]]
	}
	return text
}

// lastWord is where the unfinished word starts. Some languages have no spaces, so a character outside ASCII
// ends a word too, unless a colon before it may have begun the password in an address.
func lastWord(text string) int {
	start := strings.LastIndexAny(text, " \t\r\n") + 1
	for at, r := range text[start:] {
		if r == ':' || r == utf8.RuneError {
			text = text[:start+at]
			break
		}
	}
	return start + len(strings.TrimRightFunc(text[start:], func(r rune) bool { return r < utf8.RuneSelf }))
}
