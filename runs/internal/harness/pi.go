package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/sandbox"
)

func init() {
	register(harness{name: "pi", npm: "@earendil-works/pi-coding-agent@1.11.0", replaced: "@mariozechner/pi-coding-agent",
		kinds: []gateway.Kind{gateway.OpenAI, gateway.Anthropic}, adapter: func() adapter { return new(pi) },
		saves: &fileFormat{header: piHeaderOf, newest: 3, entries: piEntries}})
}

func piHeaderOf(l savedLine) (session, version string) {
	if l.Type != "session" {
		return "", ""
	}
	return l.ID, string(l.Version)
}

const (
	piModels = `{"providers":{"bailey":{"baseUrl":%[1]q,"api":%q,"apiKey":%q,"models":[%s]},%q:{"baseUrl":%[1]q,"modelOverrides":%[6]s}}}`
	// Without a default level, pi would turn thinking off as it changes to its own entry for a model.
	// Warming a cache takes calls that nobody asked for, and the repository's skills load only if it is trusted.
	piSettings = `{"enableInstallTelemetry":false,"enableAnalytics":false,"defaultThinkingLevel":"medium","cacheWarming":"off","defaultProjectTrust":"always",` +
		`"steeringMode":"all","retry":{"maxRetries":2,"baseDelayMs":500,"provider":{"timeoutMs":3600000}},"compaction":{"reserveTokens":%d,"keepRecentTokens":%d}}`
	piServers = `{"mcpServers":{"` + mcpName + `":{"command":"` + sandbox.BinaryPath + `","args":["` + mcpCommand + `"],"exposure":"direct","timeout":600}}}`
	// What pi by default leaves free in a context, and keeps of a conversation that it compacts. A small context has room for less.
	piReserve, piKeepRecent = 16384, 20000
	piSession               = "sessions/run.jsonl" // pi moves one away that lies at the top of its folder
)

// pi speaks its RPC mode.
type pi struct{ session string }

type piCommand struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Message   string `json:"message,omitempty"`
	Provider  string `json:"provider,omitempty"`
	ModelID   string `json:"modelId,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
}

type piModel struct{ Provider, ID string }

// piEntry describes a model in pi's models.json.
type piEntry struct {
	ID        string `json:"id,omitempty"`
	Context   int    `json:"contextWindow,omitempty"`
	MaxOutput int    `json:"maxTokens,omitempty"`

	Dialect piDialect `json:"compat,omitzero"`
}

// piDialect has what pi does not tell from the host in a base URL.
type piDialect struct {
	Store *bool  `json:"supportsStore,omitempty"`
	Cache string `json:"cacheControlFormat,omitempty"`
}

func piDialectOf(job Job) (dialect piDialect) {
	if job.Kind != gateway.OpenAI || job.Vendor {
		return dialect
	}
	dialect.Store = new(false) // the field means something only to OpenAI, and Gemini refuses it
	if job.Host == "openrouter.ai" && strings.HasPrefix(job.Model, "anthropic/") {
		dialect.Cache = "anthropic"
	}
	return dialect
}

type piEvent struct {
	Type, ID, Command   string
	Error, ErrorMessage string
	ToolName            string
	Args                json.RawMessage
	Message             piMessage
	Data                struct {
		Models      []piModel
		Disposition string // of a prompt
	}
}

type piMessage struct {
	Role, ToolCallID         string
	StopReason, ErrorMessage string
	Content                  content
	IsError                  bool
}

func (m piMessage) failed() bool { return m.StopReason == "error" || m.StopReason == "aborted" }

func (p *pi) configure(job Job, origin string) (args, env []string, err error) {
	origin += hostPrefix + job.Host
	base, api := origin+"/v1", "openai-completions" // which every server of that kind speaks
	if job.Kind == gateway.Anthropic {
		base, api = origin, "anthropic-messages"
	}
	model, _ := json.Marshal(piEntry{job.Model, job.Context, job.MaxOutput, piDialectOf(job)})
	overrides, _ := json.Marshal(map[string]piEntry{job.Model: {Context: job.Context, MaxOutput: job.MaxOutput}})
	quarter := cmp.Or(job.Context/4, piKeepRecent)
	home, err := freshHome("pi", map[string][]byte{
		"models.json":   fmt.Appendf(nil, piModels, base, api, gateway.Placeholder, model, job.Kind, overrides),
		"settings.json": fmt.Appendf(nil, piSettings, min(piReserve, quarter), min(piKeepRecent, quarter)),
		"mcp.json":      []byte(piServers),
		piSession:       job.Conversation,
	})
	p.session = filepath.Join(home, piSession)
	return []string{"--mode", "rpc", "--offline", "--session", p.session, "--provider", "bailey", "--model", job.Model, "--append-system-prompt", instructions},
		[]string{"PI_CODING_AGENT_DIR=" + home, "PI_TELEMETRY=0", "NO_COLOR=1"}, err
}

// open prefers pi's own entry for a model, which has its context window and its way of thinking.
func (p *pi) open(job Job, c *child) (session, error) {
	known, err := p.call(c, piCommand{Type: "get_available_models"})
	if err != nil {
		return nil, fault.New(fault.Conflict, "%v", err).Hint("pi needs Node.js 22.19 or later, and got %s", os.Getenv(nodeVariable))
	}
	if own := (piModel{string(job.Kind), job.Model}); slices.Contains(known.Data.Models, own) && (job.Vendor || job.Kind == gateway.Anthropic) {
		if _, err := p.call(c, piCommand{Type: "set_model", Provider: own.Provider, ModelID: own.ID}); err != nil {
			return nil, err
		}
	}
	return openFile(p.session, job, piEntries)
}

func (p *pi) work(c *child, text string) error {
	c.send(piCommand{Type: "prompt", Message: cmp.Or(text, goOn)})
	var last piMessage
	for {
		e, err := p.next(c)
		switch {
		case err != nil:
			return err
		case e.Command == "prompt" && e.Data.Disposition == "": // it might never say that it has settled
			return fault.New(fault.Conflict, "this version of pi is too old").Hint("an admin can run `npm install -g %s`", harnesses["pi"].npm)
		case e.Command == "prompt" && e.Data.Disposition == "handled":
			return errors.New("it took the prompt for a command of its own, and called no model")
		case e.Type == "message_end" && e.Message.Role == "assistant":
			last = e.Message
		case e.Type != "agent_settled":
		case last.failed():
			return errors.New(last.ErrorMessage)
		case last.StopReason == "length": // in words that the proxy does not know
			return errors.New("the model's reply was cut off at its limit of tokens")
		default:
			return nil
		}
	}
}

func (p *pi) steer(c *child, text string) { c.send(piCommand{Type: "steer", Message: text}) }

func (p *pi) call(c *child, command piCommand) (e piEvent, err error) {
	for c.send(command); err == nil && e.Command != command.Type; {
		e, err = p.next(c)
	}
	return e, err
}

// next receives an event, and answers or logs it.
func (p *pi) next(c *child) (piEvent, error) {
	e, err := receive[piEvent](c)
	switch {
	case e.Type == "response" && e.Error != "":
		err = fmt.Errorf("it refused %s: %s", e.Command, e.Error)
	case e.Type == "extension_ui_request":
		c.send(piCommand{Type: "extension_ui_response", ID: e.ID, Cancelled: true})
	case e.Type == "compaction_start":
		c.say("bailey: ", compacting)
	case e.Type == "auto_retry_start":
		c.say("bailey: trying again: ", e.ErrorMessage)
	case e.Type == "message_end" && e.Message.Role == "assistant":
		c.say("", e.Message.Content.String())
	case e.Type == "tool_execution_start":
		c.sayCall(e.ToolName, e.Args)
	}
	return e, err
}

func piEntries(line []byte) (entries []Entry) {
	var record struct{ Message piMessage }
	_ = json.Unmarshal(line, &record) // a line of another kind has no message
	switch m := record.Message; {
	case m.Role == "user":
		return []Entry{{Kind: User, Text: m.Content.String()}}
	case m.Role == "toolResult":
		return []Entry{{Kind: Result, ID: m.ToolCallID, Text: m.Content.String(), Failed: m.IsError}}
	case m.Role != "assistant" || m.failed():
		return nil
	}
	for _, part := range record.Message.Content {
		switch part.Type {
		case "text":
			entries = append(entries, Entry{Kind: Assistant, Text: part.Text})
		case "thinking":
			entries = append(entries, Entry{Kind: Thinking, Text: part.Thinking})
		case "toolCall":
			entries = append(entries, Entry{Kind: Call, ID: part.ID, Tool: part.Name, Text: callText(part.Arguments)})
		}
	}
	return entries
}
