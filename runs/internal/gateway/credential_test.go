package gateway

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func jwt(claims string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".signature"
}

func TestParallelRunsShareEachRefresh(t *testing.T) {
	count := filepath.Join(t.TempDir(), "count")
	command := &Command{Kind: OpenAI, Line: fmt.Sprintf(`echo >>%q; echo token-$(($(wc -l <%[1]q)))`, count)}
	var accepted atomic.Value
	mock := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != accepted.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
	for round := 1; round <= 3; round++ {
		accepted.Store(fmt.Sprint("Bearer token-", round))
		var runs sync.WaitGroup
		for range 10 {
			f := serve(t, OpenAI, mock, func(_ *Config, p *Provider) { p.Credential = command })
			runs.Go(func() { f.expect(f.post(chat, "{}"), 200, "") })
		}
		runs.Wait()
		if lines, _ := os.ReadFile(count); len(lines) != round {
			t.Fatalf("%d refreshes after round %d", len(lines), round)
		}
	}
}

func TestATokenIsKeptUntilItExpires(t *testing.T) {
	for life, want := range map[time.Duration]int{time.Hour: 1, time.Second: 2} {
		count := filepath.Join(t.TempDir(), "count")
		token := jwt(fmt.Sprintf(`{"exp":%d}`, time.Now().Add(life).Unix()))
		command := &Command{Kind: OpenAI, Line: fmt.Sprintf("echo >>%q; echo %s", count, token)}
		for range 2 {
			if got, err := command.Token(t.Context(), ""); got != token {
				t.Fatal(got, err)
			}
		}
		if lines, _ := os.ReadFile(count); len(lines) != want {
			t.Errorf("a life of %s: %d refreshes", life, len(lines))
		}
	}
}

func TestAFailedTokenCommandIsNamedWithoutItsOutput(t *testing.T) {
	for line, want := range map[string]string{
		"echo hush; echo hush >&2; exit 3": "exit status 3",
		"echo hush hush":                   "no usable token",
		"true":                             "no usable token",
		"yes hush":                         "token command failed",
		"echo sk-ant-ort01-hush":           "Claude.ai subscription",
	} {
		f := serve(t, Anthropic, says("{}"), func(_ *Config, p *Provider) { p.Credential = &Command{Kind: Anthropic, Line: line} })
		got := f.post(messages, "{}")
		if f.expect(got, 502, want); strings.Contains(got.body, "hush") {
			t.Error(got.body)
		}
	}
}

func TestKeysAndAddressesAsPeopleTypeThem(t *testing.T) {
	check := func(got string, err error, want string) {
		t.Helper()
		if refusal, refused := strings.CutPrefix(want, "!"); refused && !strings.Contains(fmt.Sprint(err), refusal) || !refused && got != want {
			t.Errorf("want %s, got %q, %v", want, got, err)
		}
	}
	login := jwt(`{"https://api.openai.com/auth":{"chatgpt_account_id":"account-1"}}`)
	for _, c := range [][3]string{
		{"openai", "\ufeff sk-1\r\n\r\n", "sk-1"}, {"openai", "sk-1\nsk-2", "!one word"}, {"openai", "sk-\u200b1", "!one word"},
		{"anthropic", "sk-ant-oat01-x", "!Claude.ai"}, {"openai", "sk-ant-oat01-x", "!Claude.ai"}, {"anthropic", "sk-ant-api03-x", "sk-ant-api03-x"},
		{"openai", login, "!--kind chatgpt"}, {"chatgpt", login, login}, {"chatgpt", "sk-1", "!not the access token"},
	} {
		got, err := CleanKey(Kind(c[0]), c[1])
		check(got, err, c[2])
	}
	for _, c := range [][3]string{
		{"openai", "", "https://api.openai.com/v1"}, {"anthropic", "", "https://api.anthropic.com/v1"}, {"chatgpt", "", "https://chatgpt.com/backend-api/codex"},
		{"openai", "HTTPS://example.com/v1/", "https://example.com/v1"}, {"openai", "https://example.com/v1beta/openai", "https://example.com/v1beta/openai"},
		{"openai", "https://example.com/v1/chat/completions", "https://example.com/v1"},
		{"anthropic", "https://example.com/v1", "https://example.com/v1"}, {"anthropic", "https://example.com/api", "https://example.com/api/v1"},
		{"openai", "example.com", "!not an HTTP address"}, {"openai", "https://a:b@example.com", "!no password"}, {"openai", "https://example.com?key=1", "!no password"},
		{"openai", "http://127.0.0.1:8080", "!only an admin"}, {"openai", "http://LOCALHOST.", "!only an admin"},
		{"openai", "http://[::1]", "!only an admin"}, {"openai", "http://127.1", "!only an admin"},
	} {
		got, err := BaseURL(Kind(c[0]), c[1], false)
		check(got, err, c[2])
	}
}
