package harness

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/sandbox"
)

func init() {
	register(harness{name: "codex", npm: "@openai/codex@0.177.3", kinds: []gateway.Kind{gateway.OpenAI, gateway.ChatGPT}, adapter: func() adapter { return new(codex) },
		saves: &fileFormat{header: codexHeader, newest: 0, entries: codexEntries}})
}

func codexHeader(l savedLine) (session, version string) {
	if l.Type != "session_meta" {
		return "", ""
	}
	return l.Payload.ID, l.Payload.Version
}

// codexConfig turns off all that would call home, or work where a turn's record cannot see it.
// A login shell would lose the sandbox's PATH.
const codexConfig = `model_provider = "bailey"
chatgpt_base_url = "%[1]s/unused/"
check_for_update_on_startup = false
web_search = "disabled"
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false
agents.enabled = false

[features]
apps = false
plugins = false
goals = false
image_generation = false
shell_snapshot = false
enable_request_compression = false
unbounded_connection_retries = false
omit_skill_descriptions = false

[mcp_servers.` + mcpName + `]
command = "` + sandbox.BinaryPath + `"
args = ["` + mcpCommand + `"]
required = true
default_tools_approval_mode = "approve"
tool_timeout_sec = 600

[model_providers.bailey]
name = "Bailey"
base_url = "%[1]s/v1"
wire_api = "responses"
request_max_retries = 1
stream_max_retries = 4
stream_idle_timeout_ms = 3600000
%[2]s
`

// codex speaks the JSON-RPC of `codex app-server`. What that calls a turn lasts from a prompt to the last reply.
type codex struct {
	thread string
	turn   atomic.Value // the ID of the one under way
	calls  atomic.Int64
	// compacted means that the model has done nothing since the conversation was compacted.
	compacted bool
}

type codexRequest struct {
	ID     string `json:"id,omitempty"`
	Method string `json:"method"`
	Params any    `json:"params,omitempty"`
}

type codexAnswer struct {
	ID     json.RawMessage `json:"id"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *codexError     `json:"error,omitempty"`
}

type codexError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Details string `json:"additionalDetails,omitempty"`
	// Info is a word, or an object for a kind of error that has fields.
	Info json.RawMessage `json:"codexErrorInfo,omitempty"`
}

func (e *codexError) Error() string { return e.Message }

func (e *codexError) contextFull() bool { return string(e.Info) == `"contextWindowExceeded"` }

type codexMessage struct {
	ID     json.RawMessage
	Method string
	Error  *codexError
	Result struct {
		Thread struct{ ID, Path string }
		Turn   struct{ ID string }
	}
	Params struct {
		ThreadID  string
		WillRetry bool
		Error     codexError
		Turn      struct {
			Status string
			Error  codexError
		}
		Item struct {
			Type, Text, Command string
			Changes             []struct{ Path string }
		}
	}
}

type codexThread struct {
	ThreadID     string `json:"threadId,omitempty"`
	ExcludeTurns bool   `json:"excludeTurns,omitempty"`
	Model        string `json:"model"`
	Provider     string `json:"modelProvider"`
	Cwd          string `json:"cwd"`
	Approvals    string `json:"approvalPolicy"`
	Sandbox      string `json:"sandbox"`
	Instructions string `json:"developerInstructions"`
}

type codexInput struct {
	ThreadID string      `json:"threadId"`
	Input    []codexText `json:"input"`
	Turn     string      `json:"expectedTurnId,omitempty"`
}

type codexText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (x *codex) configure(job Job, origin string) (args, env []string, err error) {
	auth := `env_key = "OPENAI_API_KEY"`
	if job.Kind == gateway.ChatGPT {
		auth = "requires_openai_auth = true"
	}
	var first struct{ Payload struct{ ID string } }
	line, _, _ := bytes.Cut(job.Conversation, []byte("\n"))
	_ = json.Unmarshal(line, &first)
	if x.thread = first.Payload.ID; x.thread == "" && len(job.Conversation) > 0 {
		return nil, nil, errors.New("the recorded conversation names no thread")
	}
	var config []byte
	if job.Context > 0 {
		config = fmt.Appendf(nil, "model_context_window = %d\n", job.Context)
	}
	home, err := freshHome("codex", map[string][]byte{
		"config.toml": fmt.Appendf(config, codexConfig, origin, auth),
		// Codex finds a thread by the end of its file's name.
		"sessions/rollout-2000-01-01T00-00-00-" + x.thread + ".jsonl": job.Conversation,
	})
	return []string{"app-server"}, []string{"CODEX_HOME=" + home, "NO_COLOR=1"}, err
}

func (x *codex) open(job Job, c *child) (session, error) {
	if _, err := x.call(c, "initialize", json.RawMessage(`{"clientInfo":{"name":"bailey","version":"1"},"capabilities":{"experimentalApi":true}}`)); err != nil {
		return nil, err
	}
	c.send(codexRequest{Method: "initialized"})
	if job.Kind == gateway.ChatGPT {
		part := base64.RawURLEncoding.EncodeToString
		placeholder := part([]byte(`{"alg":"none"}`)) + "." + part([]byte("{}")) + "." + gateway.Placeholder
		login := fmt.Sprintf(`{"type":"chatgptAuthTokens","accessToken":%q,"chatgptAccountId":%q}`, placeholder, gateway.Placeholder)
		if _, err := x.call(c, "account/login/start", json.RawMessage(login)); err != nil {
			return nil, err
		}
	}
	// Codex's own sandbox cannot nest in the run's. With approvals off it would refuse the commands that it asks about.
	method, thread := "thread/start", codexThread{Model: job.Model, Provider: "bailey", Cwd: sandbox.WorkspacePath,
		Approvals: "on-request", Sandbox: "danger-full-access", Instructions: instructions}
	if x.thread != "" {
		method, thread.ThreadID, thread.ExcludeTurns = "thread/resume", x.thread, true
	}
	opened, err := x.call(c, method, thread)
	if err != nil {
		return nil, err
	}
	x.thread = opened.Result.Thread.ID
	return openFile(opened.Result.Thread.Path, job, codexEntries)
}

func (x *codex) input(text string) codexInput {
	in := codexInput{ThreadID: x.thread, Input: []codexText{}}
	if text != "" {
		in.Input = append(in.Input, codexText{"text", text})
	}
	return in
}

// work compacts a conversation that the model has no room for, where Codex by itself would stop.
func (x *codex) work(c *child, text string) error {
	for {
		err := x.runTurn(c, "turn/start", x.input(text))
		if failed, ok := errors.AsType[*codexError](err); !ok || !failed.contextFull() || x.compacted {
			return err
		}
		c.say("bailey: ", compacting)
		thread := struct {
			ID string `json:"threadId"`
		}{x.thread}
		if err := x.runTurn(c, "thread/compact/start", thread); err != nil {
			return err
		}
		text, x.compacted = "", true // the conversation has the text by now
	}
}

// runTurn makes a request that starts one of Codex's turns, and waits for its end.
func (x *codex) runTurn(c *child, method string, params any) error {
	m, err := x.call(c, method, params)
	x.turn.Store(m.Result.Turn.ID)
	for err == nil && (m.Method != "turn/completed" || m.Params.ThreadID != x.thread) {
		m, err = x.next(c)
	}
	if turn := m.Params.Turn; err == nil && turn.Status != "completed" {
		turn.Error.Message = cmp.Or(turn.Error.Message, "its turn was "+turn.Status)
		return &turn.Error
	}
	return err
}

func (x *codex) steer(c *child, text string) {
	in := x.input(text)
	in.Turn, _ = x.turn.Load().(string)
	x.request(c, "turn/steer", in)
}

func (x *codex) request(c *child, method string, params any) (id string) {
	id = fmt.Sprint(x.calls.Add(1))
	c.send(codexRequest{id, method, params})
	return `"` + id + `"`
}

func (x *codex) call(c *child, method string, params any) (m codexMessage, err error) {
	for id := x.request(c, method, params); err == nil && (string(m.ID) != id || m.Method != ""); {
		m, err = x.next(c)
	}
	if m.Error != nil {
		err = fmt.Errorf("it refused %s: %s", method, m.Error.Message)
	}
	return m, err
}

// next receives a message, and answers or logs it.
func (x *codex) next(c *child) (codexMessage, error) {
	m, err := receive[codexMessage](c)
	switch item := m.Params.Item; {
	case m.Method == "item/commandExecution/requestApproval", m.Method == "item/fileChange/requestApproval":
		// The sandbox and the Jailer set the limits, and a human reviews the result.
		c.send(codexAnswer{ID: m.ID, Result: json.RawMessage(`{"decision":"accept"}`)})
	case m.Method != "" && m.ID != nil:
		c.send(codexAnswer{ID: m.ID, Error: &codexError{Code: -32601, Message: "nobody attends this run"}})
	case m.Method == "error" && m.Params.WillRetry:
		c.say("bailey: trying again: ", cmp.Or(m.Params.Error.Details, m.Params.Error.Message))
	case m.Method == "item/completed" && item.Type == "agentMessage":
		x.compacted = false
		c.say("", item.Text)
	case m.Method == "item/started" && (item.Command != "" || len(item.Changes) > 0):
		x.compacted = false
		c.say("> ", item.Command)
		for _, change := range item.Changes {
			c.say("> edit ", change.Path)
		}
	}
	return m, err
}

func codexEntries(line []byte) []Entry {
	var record struct {
		Type    string
		Payload struct {
			Type, Role, Name                  string
			CallID                            string `json:"call_id"`
			Arguments, Input                  string
			Content, Summary, Output, Message content
			Item                              struct {
				Type    string
				Content content
			}
		}
	}
	_ = json.Unmarshal(line, &record) // other kinds of line use these names for other things
	switch p := record.Payload; {
	case p.Type == "item_completed" && p.Item.Type == "UserMessage": // the user's role also has what Codex adds
		return []Entry{{Kind: User, Text: p.Item.Content.String()}}
	case p.Type == "user_message": // as its terminal saves one
		return []Entry{{Kind: User, Text: p.Message.String()}}
	case record.Type != "response_item":
	case p.Type == "message" && p.Role == "assistant":
		return []Entry{{Kind: Assistant, Text: p.Content.String()}}
	case p.Type == "reasoning":
		return []Entry{{Kind: Thinking, Text: p.Summary.String()}}
	case p.CallID != "" && strings.HasSuffix(p.Type, "_call"):
		return []Entry{{Kind: Call, ID: p.CallID, Tool: cmp.Or(p.Name, p.Type), Text: cmp.Or(p.Input, callText([]byte(p.Arguments)))}}
	case p.CallID != "":
		return []Entry{{Kind: Result, ID: p.CallID, Text: p.Output.String()}}
	}
	return nil
}
