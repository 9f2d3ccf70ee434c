// Package http tests all that the forge serves over HTTP, but for its pages, and MCP on every transport.
package http

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, map[string]rig.Command{"api": callAPI})
}

// callAPI is the script command `api STATUS TOKEN PATH [BODY]`, which prints the answer.
func callAPI(ts *testscript.TestScript, _ bool, args []string) {
	request, err := http.NewRequest(http.MethodPost, ts.Getenv("HTTP")+"/api/v1/"+args[2], strings.NewReader(strings.Join(args[3:], "")))
	ts.Check(err)
	if args[1] != "-" {
		request.Header.Set("Authorization", "Bearer "+args[1])
	}
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
	if !strings.HasPrefix(response.Status, args[0]) {
		ts.Fatalf("the status is %s", response.Status)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newToken(a *rig.Actor) api.NewToken {
	return rig.JSON[api.NewToken](a, "token", "create", "test")
}

// answer is a response that has been read to its end.
type answer struct {
	*http.Response
	text string
	t    *testing.T
}

// send takes headers as names and values in turn.
func send(t *testing.T, client *http.Client, method, url, body string, headers ...string) answer {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return answer{response, string(must(io.ReadAll(response.Body))), t}
}

func get(t *testing.T, f *rig.Forge, token, path string) answer {
	t.Helper()
	return send(t, http.DefaultClient, http.MethodGet, "http://"+f.HTTP+path, "", withToken(token)...)
}

func post(t *testing.T, f *rig.Forge, token, path, body string, headers ...string) answer {
	t.Helper()
	return send(t, http.DefaultClient, http.MethodPost, "http://"+f.HTTP+path, body, append(withToken(token), headers...)...)
}

func withToken(token string) []string {
	if token == "" {
		return nil
	}
	return []string{"Authorization", "Bearer " + token}
}

func (a answer) expect(status int, phrases ...string) answer {
	a.t.Helper()
	if a.StatusCode != status {
		a.t.Fatalf("%s: status %d, want %d: %.500s", a.Request.URL, a.StatusCode, status, a.text)
	}
	expectPhrases(a.t, a.text, phrases...)
	return a
}

func expectPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is not in: %.3000s", phrase, text)
		}
	}
}

func decode[T any](t *testing.T, text string) (out T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &out); err != nil {
		t.Fatalf("%v: %.500s", err, text)
	}
	return out
}
