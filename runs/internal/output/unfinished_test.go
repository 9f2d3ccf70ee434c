package output

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/jailer"
)

func TestNoPartOfASecretShowsWhereverATextStops(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	random := func(n int) string {
		const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
		out := make([]byte, n)
		for i := range out {
			out[i] = letters[source.IntN(len(letters))]
		}
		return string(out)
	}
	token := "ghp_" + random(36)
	for _, c := range []struct{ before, secret, after string }{
		{"Use `", token, "` for it."},
		{"密钥是", token, "。好"},
		{"It is ", base64.StdEncoding.EncodeToString([]byte(token)), " encoded."},
		{`api_key = "`, random(32), `" there`},
		{"postgres://app:", random(10) + "é" + random(10), "@db.internal/app is it"},
		{`curl -u "`, random(8) + ":" + random(8) + " " + random(12), `" https://example.com`},
		{"-----BEGIN RSA PRIVATE" + " KEY-----\n", random(64) + "\n" + random(64), "\n-----END RSA PRIVATE KEY-----\nand on"},
	} {
		whole := c.before + c.secret + c.after + "\n"
		if got := MaskUnfinished(whole); got != jailer.Mask(whole) || got == whole {
			t.Errorf("the whole of %q shows as %q", whole, got)
		}
		for end := range len(whole) {
			shown := MaskUnfinished(whole[:end])
			for i := range len(c.secret) - 3 {
				if strings.Contains(shown, c.secret[i:i+4]) {
					t.Fatalf("%q shows as %q", whole[:end], shown)
				}
			}
		}
	}
}

func TestOnlyTheUnfinishedWordOfProseIsHeldBack(t *testing.T) {
	for text, want := range map[string]string{"I will rea": "I will ", "I will ": "I will ", "我先看一下ab": "我先看一下", "我先\xe7\x9c": "我先", "Run curl -u ": "Run curl -u "} {
		if got := MaskUnfinished(text); got != want {
			t.Errorf("%q shows as %q", text, got)
		}
	}
}
