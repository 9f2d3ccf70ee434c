package secrets

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
)

// Gitleaks reports to a person, who can ignore a false alarm and can be trusted with an exemption.
// Here a false alarm discards a push, and whoever pushes chooses the file's name.

var tunedRules = sync.OnceValue(func() *ruleSet { return loadRules(tune, ownRules()...) })

const (
	genericRule     = "generic-api-key"
	squareTokenSize = 64
)

// The published rules want a quote, a space or a semicolon after a secret, and so miss one in a URL,
// in XML, in a list or before a NUL.
const (
	publishedEnd = `(?:[\x60'"\s;]|\\[nr]|$)`
	valueEnd     = `(?:[\x60'"\s;\x00-\x1f]|\\[nr]|$)`
	tokenEnd     = `(?:[^\w+/=-]|$)`
)

// vagueRules have no name to go by, and so short a prefix that hashes and encoded data fit them.
// Only they keep the exemption for lock files, images and vendored code.
var vagueRules = []string{"square-access-token", "twilio-api-key", "vault-service-token", "facebook-page-access-token", "facebook-access-token"}

// contextRules, like the named ones, take whatever stands in some place for a secret, placeholders too.
var contextRules = []string{"curl-auth-header", "curl-auth-user", "kubernetes-secret-yaml", "nuget-config-password"}

// notCredentials are random values that stand behind a name which only sounds like a credential's.
var notCredentials = []allowlist{
	{ // In a lock file, the checksum of a package or a file with such a name.
		Condition: "AND", RegexTarget: "match",
		Paths:   []*pattern{lazily(`(?i)(?:[.-]lock|checksums?)(?:\.json|\.ya?ml)?$`)},
		Regexes: []*pattern{lazily(`:\s*["']?[0-9a-f]{32,128}\W*$`)},
	},
	{Regexes: []*pattern{
		lazily(`^sha\d+[=-]`),
		// A SealedSecret's ciphertext starts with the size of its RSA block, in two bytes: 256, 384 or 512.
		lazily(`^A[QYg][A-D][A-Za-z0-9+/]{360,}=*$`),
	}},
}

func tune(r *rule, shared allowlist) {
	for i, list := range r.Allowlists {
		if list.Condition != "AND" {
			r.Allowlists[i].Paths = nil
		}
	}
	end := valueEnd
	switch {
	case slices.Contains(vagueRules, r.ID):
	case r.named || slices.Contains(contextRules, r.ID):
		shared.Paths = nil
	default:
		// The shared patterns would excuse any token or key that happens to hold "false".
		shared.Paths, shared.Regexes = nil, nil
		end, r.inBase64 = tokenEnd, r.Path == nil
	}
	r.Regex = strings.ReplaceAll(r.Regex, publishedEnd, end)
	r.Allowlists = append(r.Allowlists, shared)
	if r.named {
		r.Allowlists = append(r.Allowlists, notCredentials...)
	}

	switch r.ID {
	case genericRule:
		tuneGeneric(r)
	case "private-key":
		r.confirm = holdsKeyMaterial
	case "jwt", "curl-auth-header":
		r.confirm = func(c candidate) bool { return !isSampleJWT(c.secret) }
	case "kubernetes-secret-yaml":
		r.confirm = holdsSecretData
	case "sourcegraph-access-token":
		// Its last alternative is any commit hash in a file that mentions the company.
		r.confirm = func(c candidate) bool { return bytes.Contains(c.secret, []byte("_")) }
	case "square-access-token":
		// EAAA is common in the base64 of binary data, which has long runs of zeros too.
		r.confirm = func(c candidate) bool {
			return c.secret[0] != 'E' || (len(c.secret) == squareTokenSize && !bytes.Contains(c.secret[4:], []byte("AAAA")))
		}
	case "microsoft-teams-webhook", "jwt-base64":
		r.wholeMatch = true
	}
}

// holdsKeyMaterial tells a key from code that mentions the first and last lines of one.
func holdsKeyMaterial(c candidate) bool {
	for start, end := range base64Runs(c.secret) {
		if looksRandom(c.secret[start:end]) || end-start >= 64 {
			return true
		}
	}
	return false
}

// holdsSecretData tells an entry of a Kubernetes Secret from a line near it, such as "namespace: production"
// in one whose data is encrypted.
func holdsSecretData(c candidate) bool {
	_, value, _ := bytes.Cut(c.secret, []byte(":"))
	value = bytes.Trim(value, "|>-\"' \t\r\n")
	decoded, err := base64.StdEncoding.AppendDecode(nil, value)
	return (err == nil && isText(decoded)) || looksRandom(value)
}

// credentialName is what the generic rule needs ahead of a value. On their own, "key", "api" and
// "access" mostly name map keys, cache keys and test vectors.
var credentialName = lazily(`(?i)secret|token|passw|cred|auth|(?-i:[A-Z0-9]_KEY)|` +
	`(?:api|access|account|admin|app|client|deploy|encryption|licen[sc]e|master|private|service|signing|subscription)[_. -]?key`)

// harmlessName ends the name of a value that is a hash (as in go.sum), an identifier or a cursor.
var harmlessName = lazily(`(?i)(?: h1|sha\d*|md5|hash|digest|checksum|commit|fingerprint|address|(?:continuation|page|next)[_.-]?token|[_.-]id|(?-i:[a-z]I[Dd]))\W*$`)

// tuneGeneric judges a value by how random it looks. The published entropy floor and stop words
// let through a good share of real keys, which hold a short word or repeat some digits by chance.
func tuneGeneric(r *rule) {
	for i, list := range r.Allowlists {
		if list.RegexTarget == "match" {
			r.Allowlists[i].StopWords = slices.DeleteFunc(list.StopWords, func(word string) bool { return len(word) < 6 })
		}
	}
	r.Entropy = 3
	r.confirm = isAssignedCredential
}

func isAssignedCredential(c candidate) bool {
	return looksRandom(c.secret) && credentialName.compiled().Match(c.before) && !harmlessName.compiled().Match(c.before) && !isSampleJWT(c.secret)
}

// looksRandom tells a generated value from words, numbers and versions.
func looksRandom(value []byte) bool {
	return len(value) >= 16 && mixesCharacters(value, max(8, len(value)/4))
}

// mixesCharacters scores two for each change between digits, small letters and capitals that names
// do not have. It reports whether the score reaches least, in a value that does not mostly count up.
func mixesCharacters(value []byte, least int) bool {
	changes, counting := 0, 0
	for i := 1; i < len(value); i++ {
		a, b := value[i-1], value[i]
		switch {
		case b == a+1:
			counting++
		case isDigit(a) && (isLower(b) || isUpper(b)), isDigit(b) && (isLower(a) || isUpper(a)):
			changes += 2
		case isLower(a) && isUpper(b) && !startsWord(value[i+1:]):
			changes += 2
		}
	}
	return changes >= least && counting < len(value)/3
}

func startsWord(rest []byte) bool { return len(rest) >= 2 && isLower(rest[0]) && isLower(rest[1]) }
