package command

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Split divides an SSH command line into words as a POSIX shell does, but expands nothing.
func Split(line string) ([]string, error) {
	words, err := shellquote.Split(line)
	if err == nil {
		return words, nil
	}
	if err := refusePrivateKey(line); err != nil {
		return nil, err
	}
	return nil, fault.New(fault.Usage, "the command line has an unclosed quote or ends in a backslash").
		Hint(`ssh drops one level of quotes: write "\"it's\"", or give - as the value and send the text on standard input`)
}

// Quote joins words into a line that [Split] divides into the same words.
func Quote(words []string) string { return shellquote.Join(words...) }

var pemPrivateKey = regexp.MustCompile(`----\s?BEGIN\s[A-Z0-9\s]{0,40}PRIVATE\s+KEY`)

// refusePrivateKey spots a private key, whole or split into words, in the PEM, OpenSSH and PuTTY forms.
func refusePrivateKey(words ...string) error {
	const openSSHBody = "b3BlbnNzaC1rZXktdjE" // how one begins when its header was left behind
	s := strings.Join(words, " ")
	if !pemPrivateKey.MatchString(s) && !strings.Contains(s, openSSHBody) && !strings.Contains(s, "PuTTY-User-Key-File-") {
		return nil
	}
	return fault.New(fault.Invalid, "that is a private key, which Bailey never takes").
		Hint("give the public key, from the file that ends in .pub; replace the private key if others may have seen it")
}

var harmlessWord = regexp.MustCompile(`^-{0,2}[A-Za-z][a-z-]{0,15}( [a-z][a-z-]{0,15})?$`)

// mention quotes a mistyped name, after a space, if it is too plain to be a secret.
func mention(word string) string {
	if !harmlessWord.MatchString(word) {
		return ""
	}
	return " " + strconv.Quote(word)
}
