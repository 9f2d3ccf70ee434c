package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on models, and what they said.
var (
	ModelAddOp = Op[ModelAdd, Model]{Name: "model add", Needs: access.ActAsHuman,
		Summary: "Give your runs a model provider, with a key that they never see",
		Details: "The key is kept encrypted, and never shown again. Only an admin may give a loopback or private address."}
	ModelListOp = Op[Page, []Model]{Name: "model list", Needs: access.HoldTokens,
		Summary: "List the models that you may use"}
	ModelRemoveOp = Op[OfModel, Model]{Name: "model remove", Needs: access.ActAsHuman,
		Summary: "Forget a model and its key, also for runs under way"}
	ModelShareOp = Op[ModelShare, Model]{Name: "model share", Needs: access.ActAsHuman,
		Summary: "Let another actor's runs use your model"}
	ModelUnshareOp = Op[ModelShare, Model]{Name: "model unshare", Needs: access.ActAsHuman,
		Summary: "Stop sharing a model, also with runs under way"}
	RunTranscriptOp = Op[RunTranscript, Transcript]{Name: "run transcript", Needs: access.Read,
		Summary: "Print what a run's agent said and did, turn by turn"}
)

// Model is a human's access to a provider. It never holds the key or the token command.
type Model struct {
	Name       string    `json:"name"`
	Owner      string    `json:"owner"`
	Kind       string    `json:"kind"`
	URL        string    `json:"url"`
	Auth       string    `json:"auth"`        // key or token-command
	SharedWith []string  `json:"shared_with"` // shown to its owner
	Created    time.Time `json:"created"`
	Headers    []string  `json:"headers"` // shown to its owner
	Context    int       `json:"context,omitempty"`
	MaxOutput  int       `json:"max_output,omitempty"`

	Prices     []Price  `json:"prices"`
	MonthlyCap *float64 `json:"monthly_cap"` // null for none
	MonthCost  float64  `json:"month_cost"`  // so far in this month
}

// OfModel names a model.
type OfModel struct {
	Name string `json:"name" arg:"NAME" help:"your name for the model"`
}

// ModelAdd is the input of `model add`.
type ModelAdd struct {
	OfModel
	Kind         string   `json:"kind" flag:"kind" required:"true" enum:"openai,anthropic,chatgpt" help:"the API that the provider speaks, or chatgpt for a ChatGPT login"`
	URL          string   `json:"url" flag:"url" value:"URL" help:"the provider's base URL, if it is not OpenAI or Anthropic itself"`
	Key          string   `json:"key" flag:"key" value:"KEY" secret:"true" help:"the API key; - reads it from standard input"`
	TokenCommand string   `json:"token_command" flag:"token-command" value:"CMD" secret:"true" help:"for admins: a shell command on the forge's host that prints a fresh token"`
	Headers      []string `json:"headers" flag:"header" value:"'NAME: VALUE'" help:"send this header, which is no secret, with each call"`
	Context      int      `json:"context" flag:"context" value:"TOKENS" positive:"true" help:"the size of the model's context, which a harness compacts its conversation to fit"`
	MaxOutput    int      `json:"max_output" flag:"max-output" value:"TOKENS" positive:"true" help:"the longest reply that a call may ask for"`
	Replace      bool     `json:"replace" flag:"replace" help:"change the model of this name, which stays shared"`
}

// ModelShare is the input of `model share` and `model unshare`.
type ModelShare struct {
	OfModel
	Actor string `json:"actor" arg:"ACTOR" help:"a human, which includes their agents, or one agent"`
}

// RunModel is the flags that give a run a model.
type RunModel struct {
	Model  string `json:"model" flag:"model" value:"NAME[/MODEL_ID]" help:"let it call this model of yours, through the gateway"`
	Budget int    `json:"budget" flag:"budget" value:"TOKENS" positive:"true" help:"refuse its calls to the model once it has spent this many"`
}

// RunHarness is the flags that run an agent in place of a command.
type RunHarness struct {
	Harness  string `json:"harness" flag:"harness" enum:"claude,codex,opencode,pi,acp" help:"run this coding agent, with --model NAME/MODEL_ID and --prompt; for acp, the command is an agent that speaks the Agent Client Protocol"`
	Prompt   string `json:"prompt" flag:"prompt" value:"TEXT" words:"true" help:"the agent's task"`
	Continue bool   `json:"continue" flag:"continue" help:"go on with the harness's latest conversation in the Place, if it has one"`
}

// Tokens is what calls to a model have cost.
type Tokens struct {
	Input     int `json:"input_tokens"`
	Cached    int `json:"cached_tokens"` // the part of the input that came from the provider's cache
	Output    int `json:"output_tokens"`
	Total     int `json:"total_tokens"`
	Calls     int `json:"calls"`
	Estimated int `json:"estimated_calls"` // whose cost the provider did not report

	Cost     float64 `json:"cost"`            // in the currency of the model's prices
	Unpriced int     `json:"unpriced_tokens"` // which Cost leaves out, since their model had no price
}

// RunTranscript is the input of `run transcript`.
type RunTranscript struct {
	InRun
	Limit  int `json:"limit" flag:"limit" value:"N" default:"200" help:"show at most this many of the latest turns"`
	Offset int `json:"offset" flag:"offset" value:"N" help:"leave out this many from the end"`
}

// Transcript is a part of an agent's conversation, masked.
type Transcript struct {
	Turns   []Turn `json:"turns"`   // oldest first
	Earlier int    `json:"earlier"` // how many come before them
}

// Turn is one reply of a model, with its tool calls.
type Turn struct {
	Step    string      `json:"step"`
	Commit  string      `json:"commit"`
	Time    time.Time   `json:"time"`
	Usage   Tokens      `json:"usage"`
	Entries []TurnEntry `json:"entries"`
}

// TurnEntry is a message, or a tool call and what it returned.
type TurnEntry struct {
	Kind   string `json:"kind"` // user, assistant, thinking or call
	Tool   string `json:"tool,omitempty"`
	Text   string `json:"text"`
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"` // the harness marked the result as an error, which not all do
}
