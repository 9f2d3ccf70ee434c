package api

import (
	"encoding/json"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on what models cost.
var (
	ModelPriceOp = Op[ModelPrice, Model]{Name: "model price", Needs: access.ActAsHuman,
		Summary: "Say what a million tokens of a model cost",
		Details: "It holds for calls from now on. Give all prices and caps in one currency."}
	ModelCapOp = Op[ModelCap, Model]{Name: "model cap", Needs: access.ActAsHuman,
		Summary: "Limit what a model of yours may cost in a month",
		Details: "Months are those of the calendar, in UTC. A model with a cap refuses calls to any MODEL_ID that has no price."}
	UsageOp = Op[UsageQuery, []Usage]{Name: "usage", Needs: access.Identify,
		Summary: "Add up what runs have spent on models",
		Details: "It covers the repositories that you can read, and your own models wherever they were used."}
)

// Price is what a million tokens of one of a provider's models cost.
type Price struct {
	ModelID string  `json:"model_id"`
	Input   float64 `json:"input"`
	Cached  float64 `json:"cached"`
	Output  float64 `json:"output"`
}

// ModelPrice is the input of `model price`.
type ModelPrice struct {
	Model  string      `json:"model" arg:"NAME/MODEL_ID" help:"your name for the model, and the provider's"`
	Input  json.Number `json:"input" flag:"input" value:"N" required:"true" help:"the price of a million tokens of input, such as 2.50"`
	Cached json.Number `json:"cached" flag:"cached" value:"N" help:"that of input from the provider's cache, if it differs"`
	Output json.Number `json:"output" flag:"output" value:"N" required:"true" help:"that of output"`
}

// ModelCap is the input of `model cap`.
type ModelCap struct {
	OfModel
	Monthly json.Number `json:"monthly" flag:"monthly" value:"N" help:"refuse its calls once they have cost this much in the month"`
	None    bool        `json:"none" flag:"none" help:"remove the cap"`
}

// UsageQuery is the input of `usage`.
type UsageQuery struct {
	By    string   `json:"by" flag:"by" default:"actor" enum:"actor,model,repo,day" help:"what each row is for"`
	Since Duration `json:"since" flag:"since" value:"7d" default:"30d" help:"go back this far, to the start of that day in UTC"`
}

// Usage is what one actor, model, repository or day has spent. Days are newest first, and all else is dearest first.
type Usage struct {
	Key string `json:"key"`
	Tokens
}
