package http

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAPI(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agent := f.Admin.Agent("agent-1")
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agent)
	f.Admin.Run("repo", "create", "private").OK()
	token, admin := newToken(agent).Token, newToken(f.Admin).Token
	for _, name := range []string{"one", "two", "three"} {
		post(t, f, token, "/api/v1/place/create", `{"repo": "demo", "place": "`+name+`"}`).expect(http.StatusOK)
	}

	t.Run("answers as the command line does", func(t *testing.T) {
		for _, body := range []string{`{"repo":"demo"}`, "\ufeff{\r\n\"Repo\": \"demo\", \"state\": \"OPEN\", \"limit\": null}\r\n"} {
			got := post(t, f, token, "/api/v1/place/list", body).expect(http.StatusOK).text
			if want := agent.Run("place", "list", "demo", "--json").Stdout; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		plain := post(t, f, token, "/api/v1/place/list", `{"repo":"demo"}`, "Accept", "text/plain").expect(http.StatusOK)
		if want := agent.Run("place", "list", "demo").Stdout; plain.text != want || plain.Trailer.Get("Bailey-Exit-Status") != "0" {
			t.Errorf("got %s with %v, want %s", plain.text, plain.Trailer, want)
		}
	})

	t.Run("pages", func(t *testing.T) {
		var names []string
		for offset := "0"; offset != ""; {
			page := post(t, f, token, "/api/v1/place/list", `{"repo": "demo", "limit": 2, "offset": `+offset+`}`).expect(http.StatusOK)
			for _, place := range decode[[]api.Place](t, page.text) {
				names = append(names, place.Name)
			}
			offset = page.Header.Get("Bailey-Next-Offset")
		}
		if got := strings.Join(names, " "); got != "three two one" {
			t.Errorf("the pages hold %s", got)
		}
	})

	t.Run("streams", func(t *testing.T) {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+f.HTTP+"/api/v1/run/start",
			strings.NewReader(`{"repo": "demo", "place": "one", "wait": true, "command": ["sh", "-c", "echo started; sleep 1000"]}`)))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {"text/plain"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		lines := bufio.NewReader(response.Body)
		for line := ""; line != "started\n"; {
			line = must(lines.ReadString('\n'))
		}
		agent.Run("run", "cancel", "demo", rig.JSON[[]struct{ ID string }](agent, "run", "list", "demo")[0].ID).OK()
		expectPhrases(t, string(must(io.ReadAll(lines))), "cancelled")
		if status := response.Trailer.Get("Bailey-Exit-Status"); status != "1" {
			t.Errorf("a cancelled run ended with the status %q", status)
		}
	})

	t.Run("refuses", func(t *testing.T) {
		for _, c := range []struct {
			path, body string
			status     int
			says       string
		}{
			{"place/list", ``, 400, `"repo" is missing`},
			{"place/list", `{"repo": "demo", "stat": "all"}`, 400, `no key "stat"`},
			{"place/list", `{"repo": "demo", "REPO": "private"}`, 400, "twice"},
			{"place/list", `{"repo": "demo", "limit": "2"}`, 400, `"limit" must be a whole number`},
			{"place/list", `{"repo": "demo", "limit": -1}`, 400, `"limit" must be a whole number`},
			{"place/list", `{"repo": "demo", "state": "shut"}`, 400, `"state" must be one of`},
			{"place/list", `{"repo": "demo"} {}`, 400, "not JSON"},
			{"place/list", `["demo"]`, 400, "not a JSON object"},
			{"place/list", strings.Repeat("[", 1<<20), 400, "not JSON"},
			{"place/list", `{"repo": "` + strings.Repeat("a", 2<<20) + `"}`, 413, "larger than 2.0 MiB"},
			{"place/list?limit=1", `{"repo": "demo"}`, 400, "query"},
			{"token/create", `{"name": "a", "expires": 30}`, 400, "a length of time"},
			{"place/promote", `{"repo": "demo", "place": "one"}`, 403, "permission denied"},
			{"place/list", `{"repo": "private"}`, 404, "no repository is named"},
			{"place/lost", `{}`, 404, "no operation"},
			{"place/create", `{"repo": "demo", "place": "one"}`, 409, "one"},
		} {
			type problem struct{ Kind, Message, Hint string }
			refusal := decode[struct{ Error problem }](t, post(t, f, token, "/api/v1/"+c.path, c.body).expect(c.status).text).Error
			if !strings.Contains(refusal.Message, c.says) || refusal.Kind == "" || refusal.Hint == "" {
				t.Errorf("%s %.50s: %+v", c.path, c.body, refusal)
			}
		}
		get(t, f, token, "/api/v1/whoami").expect(http.StatusMethodNotAllowed)
		post(t, f, "", "/api/v1/repo/list", "").expect(http.StatusUnauthorized, "token create")
		send(t, http.DefaultClient, http.MethodPost, "http://x:"+token+"@"+f.HTTP+"/api/v1/whoami", "").expect(http.StatusUnauthorized)
	})

	t.Run("keeps to its OpenAPI file", func(t *testing.T) {
		type body struct {
			Content map[string]struct{ Schema json.RawMessage }
		}
		described := strings.ReplaceAll(get(t, f, "", "/api/v1/openapi.json").expect(http.StatusOK).text, "#/components/schemas/", "#/$defs/")
		doc := decode[struct {
			Components struct{ Schemas json.RawMessage }
			Paths      map[string]struct {
				Post struct {
					RequestBody body
					Responses   map[string]body
				}
			}
		}](t, described)
		validate := func(b body, value string) {
			schema := decode[jsonschema.Schema](t, `{"$defs": `+string(doc.Components.Schemas)+`, "allOf": [`+string(b.Content["application/json"].Schema)+`]}`)
			if err := must(schema.Resolve(nil)).Validate(decode[any](t, value)); err != nil {
				t.Errorf("%v: %s", err, value)
			}
		}
		for path, input := range map[string]string{
			"whoami": `{}`, "audit/list": `{}`, "repo/log": `{"repo": "demo", "limit": 5}`, "repo/show": `{"repo": "demo"}`,
			"place/show": `{"repo": "demo", "place": "one"}`, "token/create": `{"name": "a", "expires": "1d"}`,
		} {
			operation := doc.Paths["/api/v1/"+path].Post
			validate(operation.RequestBody, input)
			validate(operation.Responses["200"], post(t, f, admin, "/api/v1/"+path, input).expect(http.StatusOK).text)
			validate(operation.Responses["default"], post(t, f, "", "/api/v1/"+path, input).text)
		}
	})

	t.Run("shows metrics to admins", func(t *testing.T) {
		get(t, f, "", "/healthz").expect(http.StatusOK, "ok")
		get(t, f, "", "/metrics").expect(http.StatusUnauthorized)
		get(t, f, token, "/metrics").expect(http.StatusForbidden)
		get(t, f, admin, "/metrics").expect(http.StatusOK,
			`bailey_pushes_total{verdict="promoted"} 1`, `bailey_calls_total{op="place create",outcome="ok"} 3`, "go_goroutines")
	})
}
