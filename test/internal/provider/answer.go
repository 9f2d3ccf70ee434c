package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// answer writes one reply in the wire format of each API.
type answer struct {
	Reply
	w      http.ResponseWriter
	number int
	stream bool
	shell  string // the name of that tool
	code   bool   // Codex offers its newer models a tool that runs JavaScript, in place of its shell
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func (a answer) whole(format string, args ...any) { fmt.Fprintf(a.w, format, args...) }

func (a answer) send(lines string) {
	fmt.Fprint(a.w, lines+"\n\n")
	_ = http.NewResponseController(a.w).Flush()
}

func (a answer) event(name, fields string, args ...any) {
	a.send(fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}", name, strings.TrimSuffix(","+fmt.Sprintf(fields, args...), ",")))
}

// words yields the text in quoted pieces, on time.
func (a answer) words(yield func(string) bool) {
	words, began := strings.SplitAfter(a.Text, " "), time.Now()
	for i, word := range words {
		time.Sleep(time.Until(began.Add(a.Lasting * time.Duration(i+1) / time.Duration(len(words)))))
		if word != "" && !yield(quote(word)) {
			return
		}
	}
	if a.BreakOff {
		panic(http.ErrAbortHandler)
	}
}

// responses calls Codex's shell tool. In the other APIs, those of all harnesses take the same arguments.
func (a answer) responses() {
	var output []string
	if a.Text != "" {
		output = append(output, fmt.Sprintf(`{"type":"message","id":"msg_%d","role":"assistant","content":[{"type":"output_text","text":%s}]}`, a.number, quote(a.Text)))
	}
	arguments := `{"cmd":` + quote(a.Command) + `,"yield_time_ms":30000}`
	if namespace, name, _ := strings.Cut(a.Tool, "."); a.Tool != "" {
		output = append(output, fmt.Sprintf(`{"type":"function_call","id":"fc_%d","call_id":"call_%[1]d","namespace":%q,"name":%q,"arguments":%s}`,
			a.number, namespace, name, quote(a.Command)))
	} else if a.Command != "" && a.code {
		output = append(output, fmt.Sprintf(`{"type":"custom_tool_call","id":"ctc_%d","call_id":"call_%[1]d","name":"exec","input":%s}`,
			a.number, quote("text((await tools.exec_command("+arguments+")).output)")))
	} else if a.Command != "" {
		output = append(output, fmt.Sprintf(`{"type":"function_call","id":"fc_%d","call_id":"call_%[1]d","name":"exec_command","arguments":%s}`,
			a.number, quote(arguments)))
	}
	response := fmt.Sprintf(`{"id":"resp_%d","status":"completed","output":[%s],"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		a.number, strings.Join(output, ","), a.Input, CachedTokens, OutputTokens, a.Input+OutputTokens)
	if !a.stream {
		a.whole("%s", response)
		return
	}
	a.event("response.created", `"response":{"id":"resp_%d","usage":null}`, a.number)
	if a.Full {
		a.event("response.failed", `"response":{"status":"failed","error":{"code":"context_length_exceeded","message":"The input exceeds the context window."}}`)
		return
	}
	if a.Text != "" {
		a.event("response.output_item.added", `"item":{"type":"message","id":"msg_%d","role":"assistant","content":[]}`, a.number)
	}
	for word := range a.words {
		a.event("response.output_text.delta", `"delta":%s`, word)
	}
	for _, item := range output {
		a.event("response.output_item.done", `"item":%s`, item)
	}
	if a.CutOff {
		a.event("response.incomplete", `"response":%s`, strings.Replace(response, `"completed"`, `"incomplete","incomplete_details":{"reason":"max_output_tokens"}`, 1))
		return
	}
	a.event("response.completed", `"response":%s`, response)
}

func (a answer) arguments() string {
	if a.Tool != "" {
		return a.Command
	}
	return `{"command":` + quote(a.Command) + `}`
}

func (a answer) chat(withUsage bool) {
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d,"total_tokens":%d}`,
		a.Input, CachedTokens, OutputTokens, a.Input+OutputTokens)
	calls, finish := "null", "stop"
	if a.Command != "" {
		calls = fmt.Sprintf(`[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%s}}]`, a.number, cmp.Or(a.Tool, a.shell), quote(a.arguments()))
		finish = "tool_calls"
	}
	if !a.stream {
		a.whole(`{"choices":[{"index":0,"message":{"role":"assistant","content":%s,"tool_calls":%s},"finish_reason":%q}],"usage":%s}`, quote(a.Text), calls, finish, usage)
		return
	}
	for word := range a.words {
		a.send(`data: {"choices":[{"index":0,"delta":{"content":` + word + `}}]}`)
	}
	if a.CutOff {
		finish = "length"
	}
	a.send(`data: {"choices":[{"index":0,"delta":{"tool_calls":` + calls + `},"finish_reason":"` + finish + `"}]}`)
	if withUsage {
		a.send(`data: {"choices":[],"usage":` + usage + `}`)
	}
	a.send("data: [DONE]")
}

func (a answer) messages() {
	input := fmt.Sprintf(`"input_tokens":%d,"cache_read_input_tokens":%d`, a.Input-CachedTokens, CachedTokens)
	call, stop := fmt.Sprintf(`{"type":"tool_use","id":"call_%d","name":%q,"input":`, a.number, cmp.Or(a.Tool, a.shell)), "end_turn"
	content := `{"type":"text","text":` + quote(a.Text) + `}`
	if a.Command != "" {
		content, stop = content+","+call+a.arguments()+"}", "tool_use"
	}
	if !a.stream {
		a.whole(`{"id":"msg_%d","type":"message","model":"scripted","role":"assistant","content":[%s],"stop_reason":%q,"usage":{%s,"output_tokens":%d}}`, a.number, content, stop, input, OutputTokens)
		return
	}
	a.event("message_start", `"message":{"id":"msg_%d","type":"message","model":"scripted","role":"assistant","content":[],"usage":{%s,"output_tokens":1}}`, a.number, input)
	a.event("content_block_start", `"index":0,"content_block":{"type":"text","text":""}`)
	for word := range a.words {
		a.event("content_block_delta", `"index":0,"delta":{"type":"text_delta","text":%s}`, word)
	}
	a.event("content_block_stop", `"index":0`)
	if a.Command != "" {
		a.event("content_block_start", `"index":1,"content_block":%s{}}`, call)
		a.event("content_block_delta", `"index":1,"delta":{"type":"input_json_delta","partial_json":%s}`, quote(a.arguments()))
		a.event("content_block_stop", `"index":1`)
	}
	if a.CutOff {
		stop = "max_tokens"
	}
	a.event("message_delta", `"delta":{"stop_reason":%q},"usage":{"input_tokens":null,"output_tokens":%d}`, stop, OutputTokens)
	a.event("message_stop", "")
}
