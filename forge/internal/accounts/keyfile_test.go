package accounts

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/pem"
	mathrand "math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"github.com/bailey-forge/bailey/internal/fault"
)

func freshKey() *Key {
	public, _, err := ed25519.GenerateKey(nil)
	check(err)
	return new(must(newKey(must(ssh.NewPublicKey(public)).Marshal(), "")))
}

func line(key ssh.PublicKey) string { return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) }

func wireLine(fields ...string) string {
	var wire []byte
	for _, field := range fields {
		wire = append(wire, ssh.Marshal(struct{ Field string }{field})...)
	}
	return fields[0] + " " + base64.StdEncoding.EncodeToString(wire)
}

func rsaLine(bits int) string {
	return line(must(ssh.NewPublicKey(&must(rsa.GenerateKey(rand.Reader, bits)).PublicKey)))
}

func linesOfEveryType() []string {
	curve := func(c elliptic.Curve) *ecdsa.PublicKey { return &must(ecdsa.GenerateKey(c, rand.Reader)).PublicKey }
	return []string{
		line(freshKey().Public), rsaLine(2048),
		line(must(ssh.NewPublicKey(curve(elliptic.P256())))),
		line(must(ssh.NewPublicKey(curve(elliptic.P384())))),
		line(must(ssh.NewPublicKey(curve(elliptic.P521())))),
		wireLine(ssh.KeyAlgoSKED25519, strings.Repeat("k", ed25519.PublicKeySize), "ssh:"),
		wireLine(ssh.KeyAlgoSKECDSA256, "nistp256", string(must(curve(elliptic.P256()).Bytes())), "ssh:"),
	}
}

func export(keyLine, comment string) string {
	body := regexp.MustCompile(".{1,64}").FindAllString(strings.Fields(keyLine)[1], -1)
	return exportBegin + "\nSubject: x\nComment: \"\\\n" + comment + "\"\n" + strings.Join(body, "\n") + "\n" + exportEnd
}

// saveSomehow writes content as one of the ways that editors and shells do.
func saveSomehow(r *mathrand.Rand, content string) []byte {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	content = pick("", "\n\n", "  ", "# my key\n") + content + pick("", "\n\t\n", "\n# end\n")
	quote := pick("", "", `"`, "'")
	content = quote + content + quote + pick("", " \n")
	saved := []byte(strings.ReplaceAll(content, "\n", pick("\n", "\r\n", "\r")))
	switch r.IntN(4) {
	case 0:
		return must(unicode.UTF8BOM.NewEncoder().Bytes(saved))
	case 1:
		return must(unicode.UTF16(r.IntN(2) == 0, unicode.UseBOM).NewEncoder().Bytes(saved))
	}
	return saved
}

func TestKeyIsTheSameHoweverSaved(t *testing.T) {
	r := mathrand.New(mathrand.NewPCG(1, 2))
	for _, want := range linesOfEveryType() {
		for _, comment := range []string{"", "dev@büro", "not my private key", `the "old" one #2`, "ssh-rsa spare"} {
			for range 20 {
				for _, content := range []string{want + " " + comment, export(want, comment)} {
					saved := saveSomehow(r, content)
					key, err := ParseKey(saved)
					if err != nil || line(key.Public) != want || key.Comment != comment || key.Fingerprint != ssh.FingerprintSHA256(key.Public) {
						t.Fatalf("%q gave comment %q, %v", saved, key.Comment, err)
					}
				}
			}
		}
	}
}

func TestRefusedKeys(t *testing.T) {
	good, other := line(freshKey().Public), line(freshKey().Public)
	_, private, _ := ed25519.GenerateKey(nil)
	certificate := &ssh.Certificate{Key: freshKey().Public, CertType: ssh.UserCert, ValidPrincipals: []string{"admin"}}
	check(certificate.SignCert(rand.Reader, must(ssh.NewSignerFromKey(private))))
	for saved, want := range map[string]error{
		" \n# nothing\n":                     errNoKey,
		"hello":                              errNotAKey,
		"ssh-ed25519":                        errDamaged,
		good[:len(good)-4]:                   errDamaged,
		good[:40] + "\n" + good[40:]:         errDamaged,
		"ssh-rsa " + strings.Fields(good)[1]: errDamaged,
		exportBegin + "\nAAAA":               errDamaged,
		good + "\n" + other:                  errSeveral,
		good + " " + other:                   errSeveral,
		export(good, "") + "\n" + other:      errSeveral,
		"my key:\n" + good:                   errExtraText,
		good + "\nthanks":                    errExtraText,
		`command="ls" ` + good:               errOptions,
		"restrict " + good:                   errOptions,
		line(certificate):                    errCert,
		wireLine("ssh-dss", "p", "q"):        errDSA,
		wireLine("ssh-future", "k"):          errKeyType,
		rsaLine(1024):                        errShortRSA,
		"-----BEGIN PUBLIC KEY-----\nMFkw":   errPEM,
		"~/.ssh/id_ed25519":                  errPath,
		`C:\Users\dev\key`:                   errPath,
		"agent1.pub":                         errPath,
		"keys/agent1":                        errPath,
	} {
		if _, err := ParseKey([]byte(saved)); err != want { //nolint:errorlint // only the constant itself is sure to echo nothing
			t.Errorf("%q: got %v; want %v", saved, err, want)
		}
	}
	_, err := ParseKey([]byte(good + " " + strings.Repeat("c", maxComment+1)))
	refused(t, err, fault.Limit, "comment")
	_, err = ParseKey(make([]byte, maxKeyFile+1))
	refused(t, err, fault.Limit, "too large")
	equal(t, must(ParseKey([]byte(good+" \x1b[2J"))).Comment, `\x1b[2J`)
}

func TestPrivateKeysAreNamedAndNotEchoed(t *testing.T) {
	_, private, _ := ed25519.GenerateKey(nil)
	block := must(ssh.MarshalPrivateKey(private, ""))
	armour := func(label string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: label + "PRIVATE KEY", Bytes: private}))
	}
	r := mathrand.New(mathrand.NewPCG(3, 4))
	for _, content := range []string{
		string(pem.EncodeToMemory(block)), base64.StdEncoding.EncodeToString(block.Bytes),
		armour(""), armour("RSA "), armour("EC "), armour("ENCRYPTED "), armour("SSH2 ENCRYPTED "),
		"PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\n",
		line(freshKey().Public) + "\n" + armour(""),
	} {
		for _, lineBreak := range []string{"\n", " ", "", `\n`} {
			saved := saveSomehow(r, strings.ReplaceAll(content, "\n", lineBreak))
			_, err := ParseKey(saved)
			equal(t, err, errPrivateKey)
			equal(t, isPrivateKey(saved), true)
		}
	}
}

func FuzzParseKey(f *testing.F) {
	for _, seed := range linesOfEveryType() {
		f.Add([]byte(seed + " comment\r\n"))
		f.Add([]byte(export(seed, "comment")))
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		key, err := ParseKey(saved)
		if err != nil {
			equal(t, fault.KindOf(err) == fault.Internal, false)
			return
		}
		equal(t, len(key.Comment) <= maxComment && !strings.ContainsAny(key.Comment, "\r\n\x1b"), true)
		equal(t, must(ParseKey([]byte(line(key.Public)))).Fingerprint, key.Fingerprint)
	})
}
