package api

import "time"

// Model is a human's access to a provider. It never holds the key or the token command.
type Model struct {
	Name       string    `json:"name"`
	Owner      string    `json:"owner"`
	Kind       string    `json:"kind"`
	URL        string    `json:"url"`
	Auth       string    `json:"auth"`        // key or token-command
	SharedWith []string  `json:"shared_with"` // shown to its owner
	Created    time.Time `json:"created"`
}

// OfModel names a model.
type OfModel struct {
	Name string `json:"name" arg:"NAME" help:"your name for the model"`
}

// ModelAdd is the input of `model add`.
type ModelAdd struct {
	OfModel
	Kind         string `json:"kind" flag:"kind" required:"true" enum:"openai,anthropic,chatgpt" help:"the API that the provider speaks, or chatgpt for a ChatGPT login"`
	URL          string `json:"url" flag:"url" value:"URL" help:"the provider's base URL, if it is not OpenAI or Anthropic itself"`
	Key          string `json:"key" flag:"key" value:"KEY" help:"the API key; - reads it from standard input"`
	TokenCommand string `json:"token_command" flag:"token-command" value:"CMD" help:"for admins: a shell command on the forge's host that prints a fresh token"`
	Replace      bool   `json:"replace" flag:"replace" help:"change the model of this name, which stays shared"`
}

// ModelShare is the input of `model share` and `model unshare`.
type ModelShare struct {
	OfModel
	Actor string `json:"actor" arg:"ACTOR" help:"a human, which includes their agents, or one agent"`
}
