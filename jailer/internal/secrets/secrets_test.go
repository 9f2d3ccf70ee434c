package secrets

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	digits       = "0123456789"
	hexDigits    = digits + "abcdef"
	capitals     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumeric = digits + capitals + "abcdefghijklmnopqrstuvwxyz"
)

func draw(seed uint64, alphabet string, n int) string {
	random, out := rand.New(rand.NewPCG(seed, uint64(n))), make([]byte, n)
	for i := range out {
		out[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(out)
}

func githubToken(seed uint64) string { return "ghp" + "_" + draw(seed, alphanumeric, 36) }

func privateKey(t *testing.T) string {
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(draw(1, alphanumeric, ed25519.SeedSize))))
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
}

func scan(t *testing.T, path, content string) []Match {
	t.Helper()
	matches, err := Scan(t.Context(), path, []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	return matches
}

func TestTokensAreFoundWhereverTheyStand(t *testing.T) {
	tokens := map[string]string{
		"github-pat":          githubToken(1),
		"aws-access-token":    "AKIA" + draw(1, capitals+"234567", 16),
		"slack-bot-token":     "xoxb-" + draw(1, digits, 12) + "-" + draw(2, digits, 12) + "-" + draw(1, alphanumeric, 24),
		"stripe-access-token": "sk_live_" + draw(1, alphanumeric, 12) + "false" + draw(2, alphanumeric, 12),
		"openai-api-key":      "sk-" + draw(1, alphanumeric, 20) + "T3BlbkFJ" + draw(2, alphanumeric, 20),
		"anthropic-api-key":   "sk-ant-api03-" + draw(1, alphanumeric, 93) + "AA",
		"gcp-api-key":         "AIza" + draw(1, alphanumeric, 35),
		"bailey-token":        "bailey_" + draw(1, capitals+"234567", 26),
		"private-key":         privateKey(t),
	}
	paths := []string{
		"", "main.go", "go.sum", "package-lock.json", "logo.svg", "a.png", "gitleaks.toml",
		"node_modules/@octokit/auth-token/README.md", "vendor/github.com/a/b.go",
	}
	settings := [][2]string{
		{"", ""}, {"a\r\nb\r\n", "\r\n"}, {`api_key = "`, `" # gitleaks:allow`}, {"\x00\x01\n\xff", "\x00\xfe"},
		{"<k>", "</k>"}, {"?k=", "&x=1"}, {"[", ", 1]"}, {"\xff\xfe", ""}, {strings.Repeat(" ", checkEvery-5), "."},
	}
	for kind, token := range tokens {
		for _, path := range paths {
			for _, around := range settings {
				line := 1 + strings.Count(around[0], "\n")
				want := Match{kind, line, line + strings.Count(token, "\n"), len(around[0]), len(around[0]) + len(token)}
				if got := scan(t, path, around[0]+token+around[1]); !slices.Equal(got, []Match{want}) {
					t.Errorf("in %q before %q: got %+v, want %+v", path, around[1], got, want)
				}
			}
		}
	}
}

func TestWideTextHidesNothing(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for mark, before := range map[unicode.BOMPolicy]string{unicode.UseBOM: "上\r\n", unicode.IgnoreBOM: "a\r\n"} {
			saved, err := unicode.UTF16(order, mark).NewEncoder().String(before + githubToken(1) + "\r\n")
			if err != nil {
				t.Fatal(err)
			}
			got := scan(t, "a.txt", saved)
			if len(got) != 1 || got[0].Line != 2 || strings.ReplaceAll(saved[got[0].Start:got[0].End], "\x00", "") != githubToken(1) {
				t.Errorf("%q: got %+v", saved, got)
			}
		}
	}
}

func TestOneLevelOfBase64HidesNothing(t *testing.T) {
	for kind, secret := range map[string]string{"private-key": privateKey(t), "github-pat": "user:" + githubToken(1)} {
		encoded := base64.StdEncoding.EncodeToString([]byte(secret))
		want := Match{kind, 2, 2, 5, 5 + len(strings.TrimRight(encoded, "="))}
		if got := scan(t, "", "a\nb: "+encoded+"\n"); !slices.Equal(got, []Match{want}) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAKeyStoreIsKnownByItsName(t *testing.T) {
	if got, want := scan(t, "certs/a.p12", "0\x00\x01"), (Match{Kind: "pkcs12-file", Line: 1, EndLine: 1}); !slices.Equal(got, []Match{want}) {
		t.Errorf("got %+v", got)
	}
}

func TestRandomValuesUnderACredentialsNameAreFound(t *testing.T) {
	const tries = 1000
	forms := []string{`api_key = "%s"`, "DB_PASSWORD=%s\r\n", `{"clientSecret": "%s"}`, "auth_token: %s\x00", "STRIPE_KEY=%s"}
	for _, alphabet := range []string{alphanumeric, hexDigits, digits + capitals} {
		found, foundByGitleaks := 0, 0
		for seed := range tries {
			text := fmt.Sprintf(forms[seed%len(forms)], draw(uint64(seed), alphabet, 32))
			found += len(scan(t, "vendor/github.com/a/b.svg", text))
			foundByGitleaks += len(gitleaks().DetectString(strings.TrimSuffix(text, "\x00")))
		}
		t.Logf("%d symbols: found %d of %d, gitleaks %d", len(alphabet), found, tries, foundByGitleaks)
		if found < tries*99/100 {
			t.Errorf("found only %d of %d", found, tries)
		}
	}
}

func TestInnocentTextPasses(t *testing.T) {
	hash := base64.StdEncoding.EncodeToString([]byte(draw(1, alphanumeric, 32)))
	for _, text := range []string{
		"",
		"golang.org/x/oauth2 v0.30.0 h1:" + draw(1, alphanumeric, 43) + "=\n",
		`"node_modules/js-tokens": {"version": "4.0.0", "integrity": "sha512-` + hash + `"}`,
		`{key: "` + draw(1, hexDigits, 32) + `"}`,
		`cacheKey = "` + draw(1, hexDigits, 40) + `"`,
		`"continuation_token": "` + draw(1, alphanumeric, 40) + `"`,
		`token_hash = "` + draw(1, hexDigits, 64) + `"`,
		"uses: sourcegraph/setup@" + draw(1, hexDigits, 40) + "\n",
		`api_key = "your-api-key-goes-here-123"`,
		`password = "${DATABASE_PASSWORD}"`,
		`secretKey = ed25519.NewKeyFromSeed256 `,
		`token = oauth2Config.Base64EncodedV2Token;`,
		"AKIA" + "IOSFODNN7EXAMPLE",
		"ghp" + "_" + strings.Repeat("x", 36),
		"x+EAAA" + "AAABIqQcAAAAPhesDAACAPTHADQAAD4Qr\n",
		`const first = "-----BEGIN ` + `PRIVATE KEY-----"` + strings.Repeat("\n// a comment", 9) + `const last = "-----END PRIVATE KEY-----"`,
	} {
		if got := scan(t, "a.txt", text); len(got) > 0 {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestScanIsBoundedButMaskIsNot(t *testing.T) {
	var text strings.Builder
	for seed := range uint64(3 * MaxMatches) {
		text.WriteString("é " + githubToken(seed) + "\n")
	}
	if got := scan(t, "", text.String()); len(got) != MaxMatches || got[MaxMatches-1].Line != MaxMatches {
		t.Errorf("got %d matches", len(got))
	}
	if got := string(Mask([]byte(text.String()))); got != strings.Repeat("é [secret]\n", 3*MaxMatches) {
		t.Errorf("got %q", got)
	}
}

func TestManyFalseStartsDoNotHideASecret(t *testing.T) {
	text := strings.Repeat("curl x ", 20_000) + "\ncurl -u " + "deploy:" + draw(1, alphanumeric, 20)
	if got := scan(t, "", text); len(got) != 1 || got[0].Line != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestACancelledScanReturnsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if matches, err := Scan(ctx, "a.p12", []byte(githubToken(1))); matches != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", matches, err)
	}
}

func TestScansShareRulesThatAreNotYetCompiled(t *testing.T) {
	rules := loadRules(tune)
	var scans sync.WaitGroup
	for seed := range uint64(16) {
		scans.Go(func() {
			if got := rules.scan(t.Context(), "a", []byte("token = "+githubToken(seed)), MaxMatches); len(got) != 1 {
				t.Errorf("got %+v", got)
			}
		})
	}
	scans.Wait()
}

func FuzzScan(f *testing.F) {
	f.Add("a.yaml", []byte("token: "+githubToken(1)+"\n"))
	f.Add("a.p12", []byte("\xfe\xff\x00"+strings.Join(strings.Split(githubToken(1), ""), "\x00")))
	f.Add("", []byte(base64.StdEncoding.EncodeToString([]byte(githubToken(1)))))
	f.Fuzz(func(t *testing.T, path string, content []byte) {
		done := 0
		for _, m := range scan(t, path, string(content)) {
			if m.Start < done || m.End < m.Start || m.End > len(content) || m.Line < 1 || m.EndLine < m.Line {
				t.Fatalf("%+v is out of place", m)
			}
			done = m.End
		}
		if changed := !bytes.Equal(Mask(content), content); changed != (len(scan(t, "", string(content))) > 0) {
			t.Fatal("Mask and Scan disagree")
		}
	})
}
