package harness

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
)

func stream(events ...string) string {
	return "data: " + strings.Join(events, "\r\n\r\nevent: any\ndata: ") + "\n\n"
}

// replies all say the same, in each API, as a stream and as one object.
var replies = []string{
	stream(`{"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}`, `{"type":"content_block_delta","index":0,"delta":{"thinking":"Hm."}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}`, `{"type":"content_block_delta","index":1,"delta":{"text":"I "}}`,
		`{"type":"content_block_delta","index":1,"delta":{"text":"look."}}`, `{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"sh","input":{}}}`,
		`{"type":"content_block_delta","index":2,"delta":{"partial_json":"{\"cmd\":"}}`, `{"type":"content_block_delta","index":2,"delta":{"partial_json":"\"ls\"}"}}`, `{"type":"message_stop"}`),
	`{"type":"message","content":[{"type":"thinking","thinking":"Hm."},{"type":"text","text":"I look."},` + "\n" + `{"type":"tool_use","id":"a","name":"sh","input":{"cmd":"ls"}}]}`,
	stream(`{"choices":[{"delta":{"reasoning_content":"Hm.","content":null}}]}`, `{"choices":[{"delta":{"content":"I "}}]}`, `{"choices":[{"index":1,"delta":{"content":"Other"}}]}`,
		`{"choices":[{"delta":{"content":"look."}}]}`, `{"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"sh","arguments":"{\"cmd\":"}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"\"ls\"}"}}]},"finish_reason":"tool_calls"}]}`),
	`{"choices":[{"message":{"reasoning_content":"Hm.","content":"I look.","tool_calls":[{"id":"a","function":{"name":"sh","arguments":"{\"cmd\":\"ls\"}"}}]}}]}`,
	stream(`{"type":"response.output_item.done","item":`+responseItems[0]+`}`, `{"type":"response.output_text.delta","delta":"I look."}`,
		`{"type":"response.output_item.done","item":`+responseItems[1]+`}`, `{"type":"response.output_item.done","item":`+responseItems[2]+`}`, `{"type":"response.completed"}`),
	`{"output":[` + strings.Join(responseItems, ",") + `]}`,
}

var responseItems = []string{`{"type":"reasoning","summary":[{"text":"Hm."}]}`, `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"I look."}]}`,
	`{"type":"function_call","call_id":"a","name":"sh","arguments":"{\"cmd\":\"ls\"}"}`}

func TestEachAPIsReplyGivesTheSameEntriesHoweverItIsSplit(t *testing.T) {
	want := []Entry{{Kind: Thinking, Text: "Hm."}, {Kind: Assistant, Text: "I look."}, {Kind: Call, Tool: "sh", ID: "a", Text: "ls"}}
	random := rand.New(rand.NewPCG(1, 2))
	for _, text := range replies {
		for range 50 {
			var r modelReply
			for rest := text; rest != ""; {
				if _, ended := r.entries(); ended && len(rest) > len("\n\n") {
					t.Fatalf("it ends before %q", rest)
				}
				n := min(1+random.IntN(40), len(rest))
				_, _ = r.Write([]byte(rest[:n]))
				rest = rest[n:]
			}
			if got, ended := r.entries(); !ended || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s\ngives %+v, %t", text, got, ended)
			}
		}
	}
}

func FuzzCallAndReply(f *testing.F) {
	for _, reply := range replies {
		f.Add(`{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x"}]}],"input":"Go"}`, reply)
	}
	f.Fuzz(func(t *testing.T, body, reply string) {
		for _, api := range []string{messagesAPI, responsesAPI, chatAPI} {
			s, _ := newCallSession(nil)
			if w, _ := s.follow(httptest.NewRequest("POST", api, strings.NewReader(body))); w != nil {
				_, _ = io.WriteString(w, reply)
				conversation, _, _ := s.turn(nil, true)
				if _, err := newCallSession(conversation); err != nil && !s.header.Partial {
					t.Errorf("%s: %v", conversation, err)
				}
			}
		}
	})
}

// send makes a call in Messages, and returns whether it is of the main conversation, and its body as it goes on.
func send(t *testing.T, s *callSession, tools, reply string, items ...string) (main bool, body string) {
	t.Helper()
	r := httptest.NewRequest("POST", messagesAPI, strings.NewReader(fmt.Sprintf(`{"messages":[%s],"tools":[%s]}`, strings.Join(items, ","), tools)))
	w, err := s.follow(r)
	if err != nil {
		t.Fatal(err)
	}
	if w != nil {
		_, _ = io.WriteString(w, reply)
	}
	sent, _ := io.ReadAll(r.Body)
	return w != nil, string(sent)
}

func TestSideCallsAreNoTurnAndAResumedConversationGoesInOnce(t *testing.T) {
	const (
		tools, fewerTools = `{"name":"sh"},{"name":"task"}`, `{"name":"sh"}`
		words             = `{"content":[{"type":"text","text":"Words."}]}`
		call              = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"sh","input":{"cmd":"ls"},"cache_control":{}}]}`
		result            = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"a list","is_error":true}]}`
	)
	user := func(text string) string { return fmt.Sprintf(`{"role":"user","content":%q}`, text) }
	s, _ := newCallSession(nil)
	prompt := user(s.prompt("Look"))
	send(t, s, "", words, user("A title for: Look"))
	send(t, s, tools, replies[0], prompt)
	for _, offered := range []string{"", fewerTools} {
		if main, _ := send(t, s, offered, words, user("On the side")); main {
			t.Errorf("a side call with the tools %q is of the main conversation", offered)
		}
	}
	if _, entries, over := s.turn(nil, false); over {
		t.Errorf("a turn before its results: %+v", entries)
	}
	send(t, s, tools, words, prompt, call, result)
	conversation, entries, _ := s.turn(nil, false)
	if len(entries) != 5 || entries[0].Text != "Look" || entries[4] != (Entry{Kind: Result, ID: "a", Text: "a list", Failed: true}) {
		t.Errorf("the turn has %+v", entries)
	}

	s, _ = newCallSession(conversation)
	prompt = user(s.prompt("Go on"))
	if _, body := send(t, s, tools, words, prompt); strings.Count(body, "a list") != 1 || strings.Contains(body, "cache_control") || !strings.Contains(body, user("Go on")+"]") {
		t.Errorf("it resumes with %s", body)
	}
	if main, body := send(t, s, "", words, user("Sum up: "+prompt)); main || !strings.Contains(body, `[call sh] ls\n\n[result] a list`) {
		t.Errorf("it asks for a summary with %s", body)
	}
	if _, body := send(t, s, tools, words, user("So far?"), `{"role":"assistant","content":"A summary."}`, prompt); strings.Contains(body, "a list") || strings.Contains(body, s.marker) {
		t.Errorf("after a summary it sends %s", body)
	}

	s, _ = newCallSession(conversation)
	_, err := s.follow(httptest.NewRequest("POST", chatAPI, strings.NewReader(`{"tools":[`+tools+`],"messages":[`+user(s.prompt("Go on"))+`]}`)))
	if !strings.Contains(fmt.Sprint(err), "use a model of the same kind") {
		t.Errorf("in another API: %v", err)
	}
	if _, err := newCallSession([]byte(`{"version":2,"api":"/v1/messages"}`)); !strings.Contains(fmt.Sprint(err), "newer Bailey") {
		t.Errorf("of a newer version: %v", err)
	}
}
