package http

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

type agentSession struct {
	*mcp.ClientSession
	t *testing.T
}

func connect(t *testing.T, transport mcp.Transport) agentSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return agentSession{session, t}
}

func overHTTP(t *testing.T, f *rig.Forge, token, query string) mcp.Transport {
	client := oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}))
	return &mcp.StreamableClientTransport{Endpoint: "http://" + f.HTTP + "/mcp" + query, HTTPClient: client}
}

// use fails the test unless the tool failed or not as wanted, and said each phrase.
func (s agentSession) use(tool string, arguments map[string]any, fails bool, phrases ...string) string {
	s.t.Helper()
	result, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		s.t.Fatal(err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != fails {
		s.t.Fatalf("%s %.300v: failed is %v: %.1000s", tool, arguments, result.IsError, text)
	}
	expectPhrases(s.t, text, phrases...)
	return text
}

func (s agentSession) returns(code, want string) {
	s.t.Helper()
	if got := s.use("execute", map[string]any{"code": code, "timeout": 300}, false); got != want {
		s.t.Errorf("%s returned %s, want %s", code, got, want)
	}
}

func (s agentSession) fails(code string, phrases ...string) {
	s.t.Helper()
	s.use("execute", map[string]any{"code": code, "timeout": 300}, true, phrases...)
}

// conversation is all that a client says to have one program run.
func conversation(code string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"execute","arguments":{"timeout":300,"code":` + string(must(json.Marshal(code))) + "}}}\n"
}

func TestMCPInsideARunHasTheRunsRights(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Admin.Run("repo", "create", "other").OK()
	f.Seed("demo", rig.Files{"said.jsonl": conversation(`
		const outcome = call => { try { call(); return "done" } catch (e) { return e.kind } }
		return [
			() => bailey.place.comment({repo: "demo", place: "work", text: "From inside"}),
			() => bailey.place.promote({repo: "demo", place: "work"}),
			() => bailey.token.create({name: "way out"}),
			() => bailey.repo.show({repo: "other"}),
		].map(outcome).join(" ")`)})
	expectPhrases(t, f.Admin.Run("run", "start", "demo", "work", "--wait", "--", "sh", "-c", "bailey mcp < said.jsonl").OK(), "done denied denied not_found")
	expectPhrases(t, f.Admin.Run("place", "show", "demo", "work").OK(), "From inside")
}

func TestOnlyJSONRPCReachesStandardOutput(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	said := conversation(`[bailey.code.raw({repo: "demo", path: "a"}).content, bailey.run.logs({repo: "demo", id: bailey.run.list({repo: "demo", place: "first"})[0].id})]`)
	f.Seed("demo", rig.Files{"a": "abc", "said.jsonl": said})
	f.Admin.Run("run", "start", "demo", "first", "--wait", "--", "echo", "logged").OK()
	f.Admin.Run("run", "start", "demo", "second", "--wait", "--", "sh", "-c", "bailey mcp < said.jsonl >out").OK()
	outputs := []string{f.Admin.Clone("demo", "--branch", "second").Git("show", "HEAD:out").OK()}
	for _, words := range [][]string{{"mcp"}, {"mcp", "--json"}} {
		piped := f.Admin.SSH(words...)
		piped.Stdin = strings.NewReader(said)
		outputs = append(outputs, rig.Run(t, piped).OK())
	}
	for _, output := range outputs {
		expectPhrases(t, output, "YWJj", "logged")
		for line := range strings.Lines(output) {
			if !strings.HasPrefix(line, `{"jsonrpc":`) {
				t.Errorf("among the messages is %q", line)
			}
		}
	}
}

func TestMCPOnEachTransport(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agent := f.Admin.Agent("agent-1")
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agent)
	token := newToken(agent).Token
	for _, transport := range []mcp.Transport{
		overHTTP(t, f, token, ""),
		&mcp.CommandTransport{Command: agent.SSH("mcp")},
		&mcp.CommandTransport{Command: agent.Command(f.Dir, rig.Binary(t), "mcp")},
	} {
		s := connect(t, transport)
		listed := must(s.ListTools(t.Context(), nil))
		if size := len(must(json.Marshal(listed))); len(listed.Tools) != 2 || size >= 4000 {
			t.Errorf("%d tools take %d bytes", len(listed.Tools), size)
		}
		s.use("search", map[string]any{"query": "list the Places"}, false, "bailey.place.list(input: {\n  repo: string;", `state?: "open" | `, "interface Place {")
		s.use("search", nil, false, "bailey.whoami", "bailey.token.create")
		s.returns(`return bailey.whoami().name`, `"agent-1"`)
		s.fails(`bailey.repo.delete({repo: "demo", yes: true})`, "permission denied", "hint: ")
		s.Close()
	}

	for _, transport := range []mcp.Transport{overHTTP(t, f, token, "?tools=all"), &mcp.CommandTransport{Command: agent.SSH("mcp", "--tools", "all")}} {
		s := connect(t, transport)
		if tools := must(s.ListTools(t.Context(), nil)).Tools; len(tools) != len(f.Operations()) {
			t.Errorf("%d tools stand for %d operations", len(tools), len(f.Operations()))
		}
		readOnly := map[string]bool{}
		for _, tool := range must(s.ListTools(t.Context(), nil)).Tools {
			readOnly[tool.Name] = tool.Annotations.ReadOnlyHint
		}
		for name, want := range map[string]bool{"repo_show": true, "audit_list": true, "whoami": true,
			"place_mark": false, "place_seen": false, "repo_sync": false, "place_request_changes": false, "login": false} {
			if got, listed := readOnly[name]; got != want || !listed {
				t.Errorf("%s: listed %t, read-only %t", name, listed, got)
			}
		}
		s.use("repo_show", map[string]any{"repo": "demo"}, false, `"role":"writer"`)
		s.use("repo_show", map[string]any{"name": "demo"}, true, `no key "name"`)
		s.Close()
	}

	piped := agent.SSH("mcp")
	piped.Stdin = strings.NewReader(conversation("return 6 * 7"))
	expectPhrases(t, rig.Run(t, piped).OK(), `"text":"42"`)
	garbled := agent.SSH("mcp")
	garbled.Stdin = strings.NewReader("hello\n")
	rig.Run(t, garbled).Refused("JSON-RPC")
	expectPhrases(t, agent.Run("mcp", "--help").OK(), "--tools")
	post(t, f, "", "/mcp", "{}").expect(http.StatusUnauthorized)

	// An open session keeps no right that its caller loses, and does not hold up a shutdown.
	s := connect(t, &mcp.CommandTransport{Command: agent.SSH("mcp")})
	f.Admin.Run("repo", "revoke", "demo", agent.Name).OK()
	s.fails(`bailey.repo.show({repo: "demo"})`, "no repository is named")
	f.Admin.Run("agent", "disable", agent.Name).OK()
	_ = s.Wait()
	connect(t, &mcp.CommandTransport{Command: f.Admin.SSH("mcp")})
	f.Stop()
}

func TestPrograms(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	s := connect(t, overHTTP(t, f, newToken(f.Admin).Token, ""))

	s.returns(`1 + 1;`, `2`)
	s.returns(`async () => { const me = await bailey.whoami(); return [me.admin] }`, `[true]`)
	s.returns("console.log('unseen') // a comment\r\nreturn {a: '<é>'}", `{"a":"<é>"}`)
	s.returns(`try { bailey.repo.show({repo: "none"}) } catch (e) { return [e instanceof Error, e.kind] }`, `[true,"not_found"]`)
	s.returns(`return [typeof require, typeof fetch, typeof process]`, `["undefined","undefined","undefined"]`)
	s.use("execute", map[string]any{"code": `const a = 1`}, false, "returned nothing")

	s.fails("const a = 1\nreturn a b", "SyntaxError", "2:10")
	s.fails("bailey.whoami()\nnull.x", "TypeError", "program:2", "1 of its calls succeeded")
	s.fails(`["none"].forEach(async repo => { await bailey.repo.show({repo}) }); return "ok"`, "nothing handled", "no repository is named", "hint: ")
	s.returns(`const late = (async () => bailey.repo.show({repo: "none"}))(); await 0; return (await Promise.allSettled([late]))[0].status`, `"rejected"`)
	s.fails(`throw null`, "threw null")
	s.fails(`const a = {}; a.a = a; return a`, "circular")
	s.fails(`await new Promise(() => {})`, "nothing will settle")
	s.fails(`const f = () => f() + 1; return f()`, "deep")
	s.fails(`return "x".repeat(1 << 20)`, "result is larger")
	s.fails(`for (;;) try { bailey.whoami() } catch {}`, "limit of 1000 calls")
	s.fails(`const kept = []; for (;;) kept.push(new Uint8Array(1 << 24).fill(1))`, "memory limit")
	s.fails(strings.Repeat(" ", 1<<20), "longer than")
	s.use("execute", map[string]any{"code": `for (;;) {}`, "timeout": 1}, true, "time limit of 1s")
	s.use("execute", map[string]any{"code": `1`, "timeout": 301}, true, "from 1 to 300")
	s.returns(`return "still serving"`, `"still serving"`)
}

// documented is the example in the manual.
func documented() string {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("../../docs/guides/mcp.md"))), "```js\n")
	code, _, _ := strings.Cut(rest, "```")
	return code
}

func TestOneProgramCommentsOnEachFailingPlace(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agent := f.Admin.Agent("agent-1")
	f.Seed("demo", rig.Files{".bailey/policy.yaml": "promotion:\n  checks:\n    - {name: test, run: test ! -e broken}\n"}, agent)
	clone := agent.Clone("demo")
	for _, place := range [][2]string{{"first", "broken"}, {"sound", "fine"}, {"second", "broken"}} {
		clone.Git("reset", "--hard", "origin/main").OK()
		clone.Commit("Work", rig.Files{place[1]: place[0]})
		clone.Git("push", "origin", "HEAD:"+place[0]).OK()
		agent.Run("place", "check", "demo", place[0])
	}
	s := connect(t, overHTTP(t, f, newToken(agent).Token, ""))
	s.use("search", map[string]any{"query": "find places with failing checks and comment on each"}, false, "bailey.place.list(", "bailey.place.comment(", "failed_checks")
	s.returns(documented(), `["second","first"]`)
	s.returns(`["first", "sound", "second"].map(place => bailey.place.show({repo: "demo", place}).comments.map(c => c.author + ": " + c.text))`,
		`[["agent-1: Please fix: test"],[],["agent-1: Please fix: test"]]`)
}
