package accounts

import (
	"crypto/rsa"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
)

const (
	maxKeyFile = 64 << 10
	maxComment = 1000
	minRSABits = 2048

	makeAKey   = "make a new key with: ssh-keygen -t ed25519"
	giveOneKey = "give the one line of a .pub file, such as ~/.ssh/id_ed25519.pub, in quotes or with --key - < FILE"

	exportBegin = "---- BEGIN SSH2 PUBLIC KEY ----"
	exportEnd   = "---- END SSH2 PUBLIC KEY ----"
)

// These are constants, so that no refusal can repeat a secret that was given by mistake.
var (
	errNoKey      = invalidKey("the key is empty", giveOneKey)
	errNotAKey    = invalidKey("this is not an SSH public key", giveOneKey)
	errDamaged    = invalidKey("the key is cut short, broken over lines or damaged", giveOneKey)
	errExtraText  = invalidKey("other text stands beside the key, on lines that do not start with #", giveOneKey)
	errSeveral    = invalidKey("this holds several keys", "give one key at a time; add more with: key add NAME --key KEY")
	errPath       = invalidKey("this looks like the path of a file, not a key", "give the file's content, which a command takes with `--key - < FILE`")
	errPEM        = invalidKey("this is a PEM file, not an SSH public key", "convert a PEM public key with: ssh-keygen -i -m PKCS8 -f FILE")
	errDSA        = invalidKey("DSA keys are too weak", makeAKey)
	errShortRSA   = invalidKey("RSA keys shorter than 2048 bits are too weak", makeAKey)
	errKeyType    = invalidKey("the key is not of type Ed25519, RSA or ECDSA, nor a security key", makeAKey)
	errCert       = invalidKey("this is an SSH certificate, not a key", "give the .pub file whose name does not end in -cert.pub")
	errPrivateKey = invalidKey("this is a private key; it was not stored",
		"give its public half, the .pub file, which ssh-keygen -y -f FILE prints; replace the key if others may have seen it")
	errOptions = invalidKey("authorized_keys options or other words stand before the key, and the forge would not enforce them",
		"remove everything before the key's type, and limit the actor with: repo grant")
)

func invalidKey(cause, hint string) error {
	return fault.New(fault.Invalid, "%s", cause).Hint("%s", hint)
}

var (
	acceptedKeyTypes = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoRSA, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256,
	}
	// PEM-style armour, PuTTY's header, or the magic string that starts OpenSSH's base64.
	privateKeyMark = regexp.MustCompile(`(?i)-\s*(BEGIN|END)[\sA-Z0-9]*PRIVATE\s*KEY|PuTTY-User-Key-File|b3BlbnNzaC1rZXktdjE`)
	// A type, then the key in base64, which starts with the high bytes of a length.
	keyInLine    = regexp.MustCompile(`((?:ssh|ecdsa|sk)-[\w@.-]+)[\s\p{Zs}]+(AAAA[^\s\p{Zs}]*)`)
	keyTypeFirst = regexp.MustCompile(`^(ssh|ecdsa|sk)-[\w@.-]+(\s|$)`)
	pathLike     = regexp.MustCompile(`^([~./\\]|[A-Za-z]:[/\\]|id_\w+$)|\.(pub|ppk|pem|txt)$|^[\w.-]{1,32}(/[\w.-]{1,32})+$`)
)

// isPrivateKey reports whether saved holds a private key, even one that lost its line breaks.
func isPrivateKey(saved []byte) bool {
	decoded, _ := text.Decode(saved) // the part that did decode is still worth searching
	return privateKeyMark.MatchString(decoded)
}

// ParseKey reads one public key: an OpenSSH line or an RFC 4716 export, however an editor or a
// shell saved it. Its errors never repeat any of the input.
func ParseKey(saved []byte) (Key, error) {
	if len(saved) > maxKeyFile {
		return Key{}, fault.New(fault.Limit, "this is over %d KiB, too large for a public key", maxKeyFile>>10).Hint(giveOneKey)
	}
	if isPrivateKey(saved) {
		return Key{}, errPrivateKey
	}
	decoded, err := text.Decode(saved)
	if err != nil {
		return Key{}, errNotAKey
	}
	lines := meaningfulLines(decoded)
	whole := strings.Join(lines, "\n")
	switch {
	case len(lines) == 0:
		return Key{}, errNoKey
	case len(keyInLine.FindAllStringIndex(whole, 2))+strings.Count(whole, exportBegin) > 1:
		return Key{}, errSeveral
	case lines[0] == exportBegin:
		return parseExport(lines[1:])
	case strings.HasPrefix(whole, "-----BEGIN "):
		return Key{}, errPEM
	}
	key, err := parseLine(lines[0])
	if len(lines) > 1 && (err == nil || slices.ContainsFunc(lines[1:], keyInLine.MatchString)) {
		return Key{}, errExtraText
	}
	return key, err
}

// ParseKeys is [ParseKey] for a file that may hold several, one to a line.
func ParseKeys(saved []byte) (keys []Key, err error) {
	key, err := ParseKey(saved)
	if !errors.Is(err, errSeveral) {
		return []Key{key}, err
	}
	decoded, _ := text.Decode(saved) // as it just has been
	for _, line := range meaningfulLines(decoded) {
		if key, err = ParseKey([]byte(line)); err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func meaningfulLines(decoded string) []string {
	var lines []string
	for line := range strings.FieldsFuncSeq(unquote(decoded), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = unquote(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// unquote drops the space and the quotes around s, which cmd.exe's echo writes into a file.
func unquote(s string) string {
	s = strings.TrimSpace(s)
	if len(s) >= 2 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return strings.TrimSpace(s[1 : len(s)-1])
	}
	return s
}

func parseLine(line string) (Key, error) {
	at := keyInLine.FindStringSubmatchIndex(line)
	switch {
	case at == nil && pathLike.MatchString(line):
		return Key{}, errPath
	case at == nil && keyTypeFirst.MatchString(line):
		return Key{}, errDamaged
	case at == nil:
		return Key{}, errNotAKey
	case at[0] > 0:
		return Key{}, errOptions
	}
	keyType, encoded, comment := line[:at[3]], line[at[4]:at[5]], line[at[5]:]
	key, err := decodeKey(encoded, comment)
	if err == nil && key.Public.Type() != keyType {
		return Key{}, errDamaged
	}
	return key, err
}

// parseExport reads what follows the first line of an RFC 4716 file, which PuTTYgen saves.
func parseExport(lines []string) (Key, error) {
	end := slices.Index(lines, exportEnd)
	if end < 0 {
		return Key{}, errDamaged
	}
	if end < len(lines)-1 {
		return Key{}, errExtraText
	}
	var encoded strings.Builder
	var comment string
	unfolded := strings.ReplaceAll(strings.Join(lines[:end], "\n"), "\\\n", "")
	for line := range strings.SplitSeq(unfolded, "\n") {
		if tag, value, isHeader := strings.Cut(line, ":"); !isHeader {
			encoded.WriteString(line)
		} else if strings.EqualFold(tag, "Comment") {
			comment = unquote(value)
		}
	}
	return decodeKey(encoded.String(), comment)
}

func decodeKey(encoded, comment string) (Key, error) {
	wire, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return Key{}, errDamaged
	}
	return newKey(wire, comment)
}

// newKey is the one place that decides which keys the forge takes.
func newKey(wire []byte, comment string) (Key, error) {
	var header struct {
		Type string
		Rest []byte `ssh:"rest"`
	}
	switch err := ssh.Unmarshal(wire, &header); {
	case err != nil:
		return Key{}, errDamaged
	case strings.Contains(header.Type, "-cert-"):
		return Key{}, errCert
	case header.Type == "ssh-dss":
		return Key{}, errDSA
	case !slices.Contains(acceptedKeyTypes, header.Type):
		return Key{}, errKeyType
	}
	public, err := ssh.ParsePublicKey(wire)
	if err != nil {
		return Key{}, errDamaged
	}
	if isShortRSA(public) {
		return Key{}, errShortRSA
	}
	comment = text.Line(strings.TrimSpace(comment))
	if len(comment) > maxComment {
		return Key{}, fault.New(fault.Limit, "the key's comment is over %d bytes", maxComment).Hint("shorten the text after the key")
	}
	return Key{Public: public, Fingerprint: ssh.FingerprintSHA256(public), Comment: comment}, nil
}

func isShortRSA(public ssh.PublicKey) bool {
	plain, ok := public.(ssh.CryptoPublicKey)
	if !ok {
		return false
	}
	key, ok := plain.CryptoPublicKey().(*rsa.PublicKey)
	return ok && key.N.BitLen() < minRSABits
}
