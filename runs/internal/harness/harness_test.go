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
		for _, h := range harnesses {
			settled(h.adapter().entries(line))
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
	d := &driver{adapter: new(pi), session: filepath.Join(t.TempDir(), "session")}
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
		if err := os.WriteFile(d.session, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		if turn, _ := d.readTurn(); settled(turn.Entries) != c.want {
			t.Errorf("after %s: %+v", c.added, turn.Entries)
		}
	}
	for recorded, whole := range map[string]bool{file[:strings.Index(file, "\n")+1]: false, "rewritten\n": true} {
		d.recorded = []byte(recorded)
		if turn, _ := d.readTurn(); turn.Whole != whole || string(turn.Conversation) != strings.TrimPrefix(file, recorded) {
			t.Errorf("after %q: %+v", recorded, turn)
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
	if got, err := Find("pi", nil); !reflect.DeepEqual(got, Program{script, node, []string{prefix + "/lib/node_modules", node}}) {
		t.Errorf("on the PATH: %+v, %v", got, err)
	}
	t.Setenv("PATH", "")
	if got, err := Find("pi", []string{prefix}); !reflect.DeepEqual(got, Program{script, node, nil}) {
		t.Errorf("in a mount: %+v, %v", got, err)
	}
	_ = os.Remove(node)
	for name, want := range map[string]string{"codex": "npm install -g @openai/codex@", "pi": "needs Node.js"} {
		if _, err := Find(name, []string{prefix}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheVersionsThatUsersAreToldAreTheTestedOnes(t *testing.T) {
	pinned, _ := os.ReadFile("../../../test/tools/package.json")
	manual, _ := os.ReadFile("../../../docs/guides/agents.md")
	for _, h := range harnesses {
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
			`{"type":"agent_end"}`, `{"type":"response","command":"get_state"}`}, nil, io.Discard)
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
