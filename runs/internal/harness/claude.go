package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/sandbox"
)

func init() {
	register(harness{name: "claude", npm: "@anthropic-ai/claude-code@2.1.358", native: "@anthropic-ai/claude-code-" + npmPlatform + "/claude",
		kinds: []gateway.Kind{gateway.Anthropic}, adapter: func() adapter { return new(claude) },
		saves: &fileFormat{header: claudeHeader, newest: 2, entries: claudeEntries}})
}

// claudeHeader takes the first message, since the lines before it name no version.
func claudeHeader(l savedLine) (session, version string) {
	if l.Type != "user" && l.Type != "assistant" {
		return "", ""
	}
	return l.SessionID, string(l.Version)
}

const (
	claudeServers = `{"mcpServers":{"` + mcpName + `":{"command":"` + sandbox.BinaryPath + `","args":["` + mcpCommand + `"],"alwaysLoad":true}}}`
	// claudeUnwanted are the tools that need a person, outlast a turn, or leave the checkout.
	claudeUnwanted = "AskUserQuestion,EnterPlanMode,ExitPlanMode,EnterWorktree,ExitWorktree,CronCreate,CronDelete,CronList,ScheduleWakeup,Monitor,Workflow,WebSearch"
)

// claudeEnv turns off all that would call home, or work where a turn's record cannot see it.
var claudeEnv = []string{
	"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "ENABLE_CLAUDEAI_MCP_SERVERS=false",
	"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "CLAUDE_CODE_EAGER_FLUSH=1",
	"CLAUDE_CODE_MAX_RETRIES=2", "API_TIMEOUT_MS=3600000", "IS_SANDBOX=1", "NO_COLOR=1",
}

// claude speaks the stream-json of Claude Code's print mode.
type claude struct {
	id, session string

	mu      sync.Mutex
	working bool
	unread  []string // the IDs of messages that it has been sent
}

type claudePrompt struct {
	Type    string `json:"type"`
	UUID    string `json:"uuid"`
	Message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	} `json:"message"`
}

// claudeLine is a line of its output, or of its session file.
type claudeLine struct {
	Type, Subtype, UUID, SessionID string
	Status, Result, Error          string
	Errors                         []string
	IsError                        bool   `json:"is_error"`
	Parent                         string `json:"parent_tool_use_id"` // of a sub-agent's message

	IsMeta, IsSidechain, IsCompactSummary bool
	Message                               struct {
		message
		Model string
	}
	Attachment struct {
		Type   string
		Prompt content
	}
}

// fromModel is false for the messages that Claude Code makes up, as for an error.
func (l claudeLine) fromModel() bool {
	return l.Type == "assistant" && l.Message.Model != "<synthetic>"
}

func (x *claude) configure(job Job, origin string) (args, env []string, err error) {
	for line := range bytes.Lines(job.Conversation) {
		var l claudeLine
		if _ = json.Unmarshal(line, &l); uuid.Validate(l.SessionID) == nil {
			x.id = l.SessionID
			break
		}
	}
	which := "--resume"
	if len(job.Conversation) == 0 {
		which, x.id = "--session-id", uuid.NewString()
	} else if x.id == "" {
		return nil, nil, errors.New("the recorded conversation names no session")
	}
	file := filepath.Join("projects", strings.ReplaceAll(sandbox.WorkspacePath, "/", "-"), x.id+".jsonl")
	home, err := freshHome("claude", map[string][]byte{file: job.Conversation, "mcp.json": []byte(claudeServers)})
	if err != nil {
		return nil, nil, err
	}
	x.session = filepath.Join(home, file)
	env = slices.Concat(claudeEnv, gateway.Env(job.Kind, origin), []string{"CLAUDE_CONFIG_DIR=" + home})
	for _, family := range []string{"HAIKU", "SONNET", "OPUS", "FABLE"} { // so that side calls and sub-agents use no other model
		env = append(env, "ANTHROPIC_DEFAULT_"+family+"_MODEL="+job.Model)
	}
	if job.Context > 0 {
		env = append(env, fmt.Sprint("CLAUDE_CODE_MAX_CONTEXT_TOKENS=", job.Context), fmt.Sprint("CLAUDE_CODE_AUTO_COMPACT_WINDOW=", job.Context))
	}
	if job.MaxOutput > 0 {
		env = append(env, fmt.Sprint("CLAUDE_CODE_MAX_OUTPUT_TOKENS=", job.MaxOutput))
	}
	args = []string{"--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json", "--replay-user-messages", which, x.id,
		"--model", job.Model, "--append-system-prompt", instructions, "--dangerously-skip-permissions", "--permission-prompts", "none",
		"--disallowed-tools", claudeUnwanted, "--mcp-config", filepath.Join(home, "mcp.json")}
	// By itself it looks for a repository's skills only in .claude.
	return args, env, os.Symlink(filepath.Join(sandbox.WorkspacePath, ".agents/skills"), filepath.Join(home, "skills"))
}

func (x *claude) open(Job, *child) (session, error) {
	return &claudeSession{sessionFile: sessionFile{x.session, claudeEntries}, id: x.id}, nil
}

func (x *claude) work(c *child, text string) error {
	x.mu.Lock()
	x.working = true
	x.mu.Unlock()
	x.steer(c, cmp.Or(text, goOn))
	for {
		l, err := receive[claudeLine](c)
		switch {
		case err != nil:
			return err
		case l.Type == "result" && l.IsError:
			return errors.New(cmp.Or(l.Result, strings.Join(l.Errors, "\n"), l.Subtype))
		case x.isDone(l):
			return nil
		case l.Subtype == "api_retry":
			c.say("bailey: trying again: ", l.Error)
		case l.Subtype == "status" && l.Status == "compacting":
			c.say("bailey: ", compacting)
		case l.fromModel() && l.Parent == "":
			for _, b := range l.Message.Content {
				if c.say("", b.Text); b.Type == "tool_use" {
					c.sayCall(b.Name, b.Input)
				}
			}
		}
	}
}

// isDone waits past a result while a message is unread, since Claude Code then goes on with that by itself.
func (x *claude) isDone(l claudeLine) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if at := slices.Index(x.unread, l.UUID); at >= 0 && l.Type == "user" {
		x.unread = x.unread[at+1:]
	}
	x.working = l.Type != "result" || len(x.unread) > 0
	return !x.working
}

func (x *claude) steer(c *child, text string) {
	prompt := claudePrompt{Type: "user", UUID: uuid.NewString()}
	prompt.Message.Role, prompt.Message.Content = "user", text
	x.mu.Lock()
	working := x.working
	if working {
		x.unread = append(x.unread, prompt.UUID)
	}
	x.mu.Unlock()
	if working {
		c.send(prompt)
	}
}

func claudeEntries(line []byte) []Entry {
	var l claudeLine
	_ = json.Unmarshal(line, &l) // other kinds of line use these names for other things
	switch {
	case l.IsMeta || l.IsSidechain || l.IsCompactSummary:
	case l.Attachment.Type == "queued_command": // a message that came during a turn
		return []Entry{{Kind: User, Text: l.Attachment.Prompt.String()}}
	case l.Type == "user", l.fromModel():
		return l.Message.entries()
	}
	return nil
}

// claudeSession tells Claude Code's side calls by their headers, and knows that it writes a reply's parts one by one, and late.
type claudeSession struct {
	sessionFile
	id      string
	results atomic.Pointer[[]Entry] // that the latest call has
}

func (s *claudeSession) follow(r *http.Request) (io.Writer, error) {
	if r.Header.Get("X-Claude-Code-Session-Id") != s.id || r.Header.Get("X-Claude-Code-Agent-Id") != "" {
		return nil, nil
	}
	body, err := peekBody(r)
	call := parseCall(r.URL.Path, body)
	if err != nil || call == nil || !call.offersTools() {
		return nil, nil //nolint:nilerr // the gateway refuses a call that is not whole
	}
	s.results.Store(new(only(Result, call.latest())))
	return io.Discard, nil
}

func (s *claudeSession) turn(recorded []byte, final bool) (conversation []byte, entries []Entry, over bool) {
	if final {
		return s.sessionFile.turn(recorded, final)
	}
	return s.await(recorded, func(entries []Entry) bool {
		return settled(entries) && !slices.ContainsFunc(*s.results.Load(), func(sent Entry) bool {
			return !slices.ContainsFunc(entries, func(e Entry) bool { return e.ID == sent.ID }) && !bytes.Contains(recorded, []byte(`"`+sent.ID+`"`))
		})
	})
}
