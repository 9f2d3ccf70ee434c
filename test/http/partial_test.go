package http

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAPartialAnswerSaysSoOnEachInterface(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Admin.Run("repo", "create", "demo", "--public").OK()
	c := f.Admin.Clone("demo")
	c.Commit("Start", rig.Files{"README.md": "Retry after a pause.\n"})
	tags := c.Actor.Command(c.Dir, "git", "update-ref", "--stdin")
	var updates strings.Builder
	for i := range 1011 {
		fmt.Fprintf(&updates, "create refs/tags/v%d HEAD\n", i)
	}
	tags.Stdin = strings.NewReader(updates.String())
	rig.Run(t, tags).OK()
	c.Git("push", "--quiet", "--tags", "origin", "HEAD:main").OK()
	token := newToken(f.Admin).Token

	const loosened = "nothing holds every word"
	for _, call := range []struct {
		name, args    []string
		input, phrase string
	}{
		{[]string{"code", "refs"}, []string{"demo"}, `{"repo":"demo"}`, "--offset 1000"},
		{[]string{"search"}, []string{"demo", "retry backoff"}, `{"repo":"demo","query":"retry backoff"}`, loosened},
	} {
		name, words := call.name, slices.Concat(call.name, call.args)
		text, inJSON := f.Admin.Run(words...), f.Admin.Run(append(words, "--json")...)
		text.OK()
		decode[[]struct{}](t, inJSON.OK())
		expectPhrases(t, text.Stderr, "bailey: warning: ", call.phrase)
		expectPhrases(t, inJSON.Stderr, "bailey: warning: ", call.phrase)

		path := "/api/v1/" + strings.Join(name, "/")
		expectPhrases(t, post(t, f, token, path, call.input).expect(http.StatusOK).Header.Get("Bailey-Warning"), call.phrase)
		post(t, f, token, path, call.input, "Accept", "text/plain").expect(http.StatusOK, call.phrase)

		for query, params := range map[string]*mcp.CallToolParams{
			"?tools=all": {Name: strings.Join(name, "_"), Arguments: decode[map[string]string](t, call.input)},
			"":           {Name: "execute", Arguments: map[string]string{"code": "return bailey." + strings.Join(name, ".") + "(" + call.input + ").length"}},
		} {
			result := must(connect(t, overHTTP(t, f, token, query)).CallTool(t.Context(), params))
			if result.IsError || len(result.Content) != 2 {
				t.Fatalf("%s gave %d texts: %.200v", params.Name, len(result.Content), result.Content[0])
			}
			expectPhrases(t, result.Content[1].(*mcp.TextContent).Text, "warning: ", call.phrase)
		}
	}
	get(t, f, "", "/demo/-/search?q=retry+backoff").expect(http.StatusOK, loosened)

	rest := f.Admin.Run("code", "refs", "demo", "--offset", "1000", "--json")
	if listed := decode[[]api.Ref](t, rest.OK()); len(listed) != 12 || rest.Stderr != "" {
		t.Errorf("the last page has %d refs, and says %q", len(listed), rest.Stderr)
	}
}

func TestALogThatIsCappedOrClippedSaysSo(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	c := f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	rig.Run(t, c.Actor.Command(c.Dir, "sh", "-ec", `for i in $(seq 100); do git commit --quiet --allow-empty -m "Step $i"; done`)).OK()
	c.Commit(strings.Repeat("Long ", 100)+"\n\n"+strings.Repeat("More words.\n", 6000), nil)
	c.Git("push", "origin", "HEAD:work").OK()
	got := post(t, f, newToken(f.Admin).Token, "/api/v1/code/log", `{"repo":"demo","rev":"work","bodies":true,"limit":500}`).expect(http.StatusOK)
	if next := got.Header.Get("Bailey-Next-Offset"); next != "100" {
		t.Errorf("the next page starts at %q", next)
	}
	newest := decode[[]api.Commit](t, got.text)[0]
	expectPhrases(t, newest.Subject, "…")
	expectPhrases(t, newest.Body, "The message is cut here")
}

func TestADifferenceWithTooManyFilesToFindRenamesSaysSo(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	before, after := rig.Files{}, rig.Files{}
	for i := range 1001 {
		before[fmt.Sprint("old/", i)], after[fmt.Sprint("new/", i)] = fmt.Sprintln("file", i), fmt.Sprintln("file", i, "edited")
	}
	c := f.Seed("demo", before)
	c.Git("rm", "--quiet", "-r", "old").OK()
	c.Commit("Move and edit", after)
	c.Git("push", "origin", "HEAD:work").OK()
	expectPhrases(t, f.Admin.Run("place", "changes", "demo", "work").Stderr, "shows as both")
}
