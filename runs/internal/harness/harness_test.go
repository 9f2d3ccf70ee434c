package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/runs/internal/gateway"
)

// maskWord is like the Jailer's in that it needs a word to start where the secret does.
func maskWord(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll("\n"+text, "\nhush", "\n[\"]"), " hush", ` ["]`)[1:]
}

func TestMaskingKeepsAConversationResumable(t *testing.T) {
	for line, want := range map[string]string{
		`{"a":"x\nhush","b":[1,"\\"]}`:                   `{"a":"x\n[\"]","b":[1,"\\"]}`,
		`{"arguments":"{\"cmd\":\"x\\nhush\"}"}`:         `{"arguments":"{\"cmd\":\"x\\n[\\\"]\"}"}`,
		`{"encrypted_content":"hush","next":"hush"}`:     `{"encrypted_content":"hush","next":"[\"]"}`,
		`["signature","hush"]`:                           `["signature","[\"]"]`,
		`{"thinkingSignature":"{\"summary\":\"hush\"}"}`: `{"thinkingSignature":"{\"summary\":\"[\\\"]\"}"}`,
		`{"cut off hush`:                                 `{"cut off ["]`,
	} {
		if got := MaskConversation([]byte(line+"\n"), maskWord); string(got) != want+"\n" {
			t.Errorf("%s became %s", line, got)
		}
	}
}

func FuzzSessionFile(f *testing.F) {
	f.Add([]byte(`{"type":"response_item","payload":{"type":"function_call","call_id":"1","arguments":"{\"cmd\":\"\\\\ hush\"}"}}`))
	f.Add([]byte(`{"message":{"role":"assistant","content":[{"type":"toolCall","arguments":null}]}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		for _, entries := range []func([]byte) []Entry{claudeEntries, codexEntries, piEntries} {
			settled(entries(line))
		}
		if same := MaskConversation(line, strings.Clone); string(same) != string(line) {
			t.Errorf("with nothing to mask it became %q", same)
		}
		if masked := MaskConversation(line, maskWord); json.Valid(line) && !strings.Contains(string(line), "\n") && !json.Valid(masked) {
			t.Errorf("it became %q", masked)
		}
	})
}

func TestATurnEndsWhenEachCallHasItsResult(t *testing.T) {
	f := sessionFile{filepath.Join(t.TempDir(), "session"), piEntries}
	file := ""
	for _, c := range []struct {
		added string
		want  bool
	}{
		{`{"message":{"role":"user","content":"Go"}}` + "\n", false},
		{`{"message":{"role":"assistant","stopReason":"error","content":[{"type":"text","text":"Half"}]}}` + "\n", false},
		{`{"message":{"role":"assistant","content":[{"type":"toolCall","id":"a"},{"type":"toolCall","id":"b"}]}}` + "\n", false},
		{`{"message":{"role":"toolResult","toolCallId":"b"}}` + "\n", false},
		{`{"message":{"role":"toolResult","toolCallId":"a"}}`, false},
		{"\n", true},
	} {
		file += c.added
		if err := os.WriteFile(f.path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, entries := f.read(nil); settled(entries) != c.want {
			t.Errorf("after %s: %+v", c.added, entries)
		}
	}
	for recorded, want := range map[string]int{file[:strings.Index(file, "\n")+1]: 4, "rewritten\n": 5} {
		if conversation, entries := f.read([]byte(recorded)); string(conversation) != file || len(entries) != want {
			t.Errorf("after %q: %+v", recorded, entries)
		}
	}
}

func TestASandboxIsShownOnlyWhatAHarnessNeeds(t *testing.T) {
	prefix, _ := filepath.EvalSymlinks(t.TempDir())
	script, node := prefix+"/lib/node_modules/pi/cli.js", prefix+"/bin/node"
	for _, path := range []string{script, node} {
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		_ = os.WriteFile(path, nil, 0o755)
	}
	_ = os.Symlink("../lib/node_modules/pi/cli.js", prefix+"/bin/pi")
	t.Setenv("PATH", prefix+"/bin")
	if got, err := Find("pi", nil, OnForge); !reflect.DeepEqual(got, Program{script, node, []string{prefix + "/lib/node_modules", node}}) {
		t.Errorf("on the PATH: %+v, %v", got, err)
	}
	t.Setenv("PATH", "")
	if got, err := Find("pi", []string{prefix}, OnForge); !reflect.DeepEqual(got, Program{script, node, nil}) {
		t.Errorf("in a mount: %+v, %v", got, err)
	}
	_ = os.Remove(node)
	for name, want := range map[string]string{"codex": "npm install -g @openai/codex@", "pi": "needs Node.js"} {
		if _, err := Find(name, []string{prefix}, OnForge); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheVersionsThatUsersAreToldAreTheTestedOnes(t *testing.T) {
	pinned, _ := os.ReadFile("../../../test/tools/package.json")
	manual, _ := os.ReadFile("../../../docs/guides/agents.md")
	for _, name := range Names() {
		h := harnesses[name]
		at := strings.LastIndex(h.npm, "@")
		if !strings.Contains(string(pinned), fmt.Sprintf("%q: %q", h.npm[:at], h.npm[at+1:])) || !strings.Contains(string(manual), h.npm) {
			t.Errorf("%s is not what the tests pin, or not what the manual says", h.npm)
		}
	}
}

func TestAReplyThatPiGotOnlyAPartOfIsNoSuccess(t *testing.T) {
	for reason, whole := range map[string]bool{"stop": true, "length": false, "error": false} {
		// It stays, as pi does.
		c, err := start(Program{Path: "/bin/sh"}, []string{"-c", `printf '%s\n' "$@"; exec cat >/dev/null`, "pi",
			`{"type":"message_end","message":{"role":"assistant","stopReason":"` + reason + `"}}`,
			`{"type":"agent_end"}`, `{"type":"agent_settled"}`}, nil, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		if err := new(pi).work(c, "Count"); (err == nil) != whole {
			t.Errorf("after the stop reason %s: %v", reason, err)
		}
		c.kill()
		<-c.exited
		c.output.Close()
	}
}

func TestFindLooksBehindAStubAndRefusesAReplacedPackage(t *testing.T) {
	prefix, _ := filepath.EvalSymlinks(t.TempDir())
	modules := prefix + "/lib/node_modules/"
	native := modules + "@anthropic-ai/claude-code/node_modules/" + harnesses["claude"].native
	for link, path := range map[string]string{"claude": modules + "@anthropic-ai/claude-code/bin/claude.exe", "pi": modules + "@mariozechner/pi-coding-agent/cli.js", "native": native} {
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		_ = os.WriteFile(path, nil, 0o755)
		_ = os.Symlink(path, filepath.Join(prefix, link))
	}
	t.Setenv("PATH", prefix)
	if got, err := Find("claude", nil, OnForge); got.Path != native || err != nil {
		t.Errorf("claude: %+v, %v", got, err)
	}
	if _, err := Find("pi", nil, OnForge); !strings.Contains(fmt.Sprint(err), "has moved") || !strings.Contains(fmt.Sprint(err), harnesses["pi"].npm) {
		t.Errorf("pi: %v", err)
	}
}

func TestPiIsToldTheProvidersDialect(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for host, want := range map[string]string{
		"openrouter.ai":                     `"compat":{"supportsStore":false,"cacheControlFormat":"anthropic"}`,
		"generativelanguage.googleapis.com": `"compat":{"supportsStore":false}`,
		"api.deepseek.com":                  `"baseUrl":"origin/for/api.deepseek.com/v1"`,
	} {
		if _, _, err := new(pi).configure(Job{Kind: gateway.OpenAI, Host: host, Model: "anthropic/any"}, "origin"); err != nil {
			t.Fatal(err)
		}
		if models, _ := os.ReadFile(os.Getenv("HOME") + "/.bailey/pi/models.json"); !strings.Contains(string(models), want) || !json.Valid(models) {
			t.Errorf("for %s: %s", host, models)
		}
	}
}
