package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/sandbox"
)

// ACP is the harness for any command that speaks the Agent Client Protocol.
const ACP = "acp"

func init() {
	register(harness{name: ACP, kinds: []gateway.Kind{gateway.OpenAI, gateway.Anthropic}, adapter: func() adapter { return new(acpAgent) }})
}

const (
	acpStartTime  = time.Minute
	acpCancelTime = 10 * time.Second
	// acpSkills is for an agent that may not look for these by itself.
	acpSkills = "\nFollow the repository's AGENTS.md, if it has one. Its skills are in .agents/skills/*/SKILL.md: read one when it fits the task."
)

// acpAgent is a client of the Agent Client Protocol.
type acpAgent struct {
	conn    *acp.Connection
	id      acp.SessionId
	session *callSession
	preface string // goes with the first prompt, since the protocol has no sure place for instructions

	mu      sync.Mutex
	waiting []string        // messages for the next prompt
	prompt  context.Context // ends with the prompt that is under way
	words   strings.Builder // that the log lacks
	last    string          // that it has
	calls   map[acp.ToolCallId]*acpCall
}

// acpCall is a tool's call, which an agent describes bit by bit.
type acpCall struct {
	Title    string
	Status   acp.ToolCallStatus
	RawInput json.RawMessage
	logged   bool
}

func (a *acpAgent) configure(job Job, origin string) (args, env []string, err error) {
	if len(job.Conversation) == 0 {
		a.preface = instructions + acpSkills
	}
	a.session, err = newCallSession(job.Conversation)
	return nil, gateway.Env(job.Kind, origin), err
}

func (a *acpAgent) open(_ Job, c *child) (session, error) {
	a.calls = map[acp.ToolCallId]*acpCall{}
	a.conn = acp.NewConnection(func(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
		return a.serve(c, method, params)
	}, c.input, c.lines)
	a.conn.SetLogger(slog.New(slog.DiscardHandler))
	ctx, cancel := context.WithTimeout(context.Background(), acpStartTime)
	defer cancel()
	hello, err := acpRequest[acp.InitializeResponse](ctx, a, c, acp.AgentMethodInitialize,
		acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber, ClientInfo: &acp.Implementation{Name: "bailey", Version: "1"}})
	if err != nil {
		return nil, err
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return nil, fmt.Errorf("it speaks version %d of the Agent Client Protocol, and Bailey speaks %d", hello.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	forge := acp.McpServer{Stdio: &acp.McpServerStdio{Name: mcpName, Command: sandbox.BinaryPath, Args: []string{mcpCommand}, Env: []acp.EnvVariable{}}}
	opened, err := acpRequest[acp.NewSessionResponse](ctx, a, c, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: sandbox.WorkspacePath, McpServers: []acp.McpServer{forge}})
	a.id = opened.SessionId
	return a.session, err
}

func acpRequest[Out any](ctx context.Context, a *acpAgent, c *child, method string, params any) (Out, error) {
	out, err := acp.SendRequest[Out](a.conn, ctx, method, params)
	if err == nil {
		return out, nil
	}
	if ctx.Err() != nil {
		return out, fault.New(fault.Invalid, "it did not answer %s within %s", method, acpStartTime).
			Hint("give a command that speaks the Agent Client Protocol on standard input and output")
	}
	select {
	case <-a.conn.Done():
	case <-c.exited:
	case <-time.After(time.Second / 10): // a write to an agent that is gone fails before its end is known
		if refusal, ok := errors.AsType[*acp.RequestError](err); ok {
			err = errors.New(strings.TrimSpace(refusal.Message + " " + string(refusal.Data)))
		}
		return out, fmt.Errorf("it refused %s: %w", method, err)
	}
	return out, c.endedEarly()
}

func (a *acpAgent) work(c *child, text string) error {
	a.takeWaiting() // the forge has given the text any that came too late
	for text = cmp.Or(text, goOn); text != ""; {
		prompt := []acp.ContentBlock{acp.TextBlock(a.session.prompt(text))}
		if a.preface != "" {
			prompt, a.preface = append(prompt, acp.TextBlock(a.preface)), ""
		}
		underWay, done := context.WithCancel(context.Background())
		a.mu.Lock()
		a.prompt = underWay
		a.mu.Unlock()
		ended, err := acpRequest[acp.PromptResponse](context.Background(), a, c, acp.AgentMethodSessionPrompt, acp.PromptRequest{SessionId: a.id, Prompt: prompt})
		done()
		a.mu.Lock()
		a.logWords(c)
		a.session.closingWords(a.last)
		a.mu.Unlock()
		if err != nil {
			return err
		}
		if err := a.session.check(); err != nil {
			return err
		}
		if text = a.takeWaiting(); ended.StopReason != acp.StopReasonEndTurn && (ended.StopReason != acp.StopReasonCancelled || text == "") {
			return fmt.Errorf("it gave up its task, with the reason %q", ended.StopReason)
		}
	}
	return a.session.checkAnswered()
}

func (a *acpAgent) steer(_ *child, text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting = append(a.waiting, text)
}

func (a *acpAgent) takeWaiting() (text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	text, a.waiting = strings.Join(a.waiting, "\n\n"), nil
	return text
}

// interrupt cancels the prompt between two turns, when that loses nothing. An agent that goes on regardless hears the message after its prompt.
func (a *acpAgent) interrupt(call context.Context) (abandoned bool) {
	a.mu.Lock()
	waiting, prompt := len(a.waiting) > 0, a.prompt
	a.mu.Unlock()
	if !waiting {
		return false
	}
	a.session.abandon()
	_ = a.conn.SendNotification(call, acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: a.id}) // the prompt fails if the agent is gone
	select {
	case <-call.Done():
	case <-prompt.Done():
	case <-time.After(acpCancelTime):
		return false
	}
	return true
}

// serve answers the agent. It was offered neither files nor terminals, so it uses its own.
func (a *acpAgent) serve(c *child, method string, params json.RawMessage) (any, *acp.RequestError) {
	switch method {
	case acp.ClientMethodSessionRequestPermission: // the sandbox and the Jailer set the limits, and a human reviews the result
		var asked acp.RequestPermissionRequest
		if err := json.Unmarshal(params, &asked); err != nil {
			return nil, acp.NewInvalidParams(err.Error())
		}
		for _, kind := range []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindAllowAlways} {
			if at := slices.IndexFunc(asked.Options, func(o acp.PermissionOption) bool { return o.Kind == kind }); at >= 0 {
				return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(asked.Options[at].OptionId)}, nil
			}
		}
		return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
	case acp.ClientMethodSessionUpdate:
		a.logUpdate(c, params)
		return nil, nil
	}
	return nil, acp.NewMethodNotFound(method)
}

func (a *acpAgent) logUpdate(c *child, params json.RawMessage) {
	var note struct{ Update json.RawMessage }
	var update acp.SessionUpdate
	if json.Unmarshal(params, &note) != nil || json.Unmarshal(note.Update, &update) != nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	var id acp.ToolCallId
	switch {
	case update.AgentMessageChunk != nil && update.AgentMessageChunk.Content.Text != nil:
		a.words.WriteString(update.AgentMessageChunk.Content.Text.Text)
		return
	case update.ToolCall != nil:
		id = update.ToolCall.ToolCallId
	case update.ToolCallUpdate != nil:
		id = update.ToolCallUpdate.ToolCallId
	default:
		return
	}
	call := cmp.Or(a.calls[id], new(acpCall))
	a.calls[id] = call
	_ = json.Unmarshal(note.Update, call) // each update has only the fields that changed
	if a.logWords(c); !call.logged && cmp.Or(call.Status, acp.ToolCallStatusPending) != acp.ToolCallStatusPending {
		c.sayCall(call.Title, call.RawInput)
		call.logged = true
	}
}

// logWords must be called with the lock held.
func (a *acpAgent) logWords(c *child) {
	if a.words.Len() > 0 {
		a.last = a.words.String()
		a.words.Reset()
		c.say("", a.last)
	}
}
