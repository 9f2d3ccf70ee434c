package web

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

func modelRoutes(top, _ routes) {
	top.get("/settings/models", signedInOnly(listModels))
	top.get("/settings/models/:name", signedInOnly(showModel))
	top.post("/settings/models", saveModel)
	top.post("/settings/models/:name", saveModel)
	top.post("/settings/models/:name/price", priceModel)
	top.post("/settings/models/:name/cap", capModel)
	top.post("/settings/models/:name/share", shareModel(api.ModelShareOp, "Shared."))
	top.post("/settings/models/:name/unshare", shareModel(api.ModelUnshareOp, "It is no longer shared with them."))
	top.post("/settings/models/:name/remove", removeModel)
}

// modelPage has a model's form. Its Model is zero for a new one.
type modelPage struct {
	api.Model
	All []api.Model
}

// Kinds are the APIs that a provider may speak.
func (modelPage) Kinds() []string { return allowedValues[api.ModelAdd]("Kind") }

// Cap is the monthly cap as it is typed.
func (p modelPage) Cap() string {
	if p.MonthlyCap == nil {
		return ""
	}
	return strconv.FormatFloat(*p.MonthlyCap, 'f', -1, 64)
}

func listModels(v *visit) error {
	models, err := call(v, api.ModelListOp, everything)
	if err != nil {
		return err
	}
	return v.render(view{page: "models", title: "Settings: models", tab: "account", data: modelPage{All: models}})
}

func showModel(v *visit) error {
	models, err := call(v, api.ModelListOp, everything)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(models, func(m api.Model) bool {
		return m.Owner == v.session.Actor.Name && strings.EqualFold(m.Name, v.param("name"))
	})
	if at < 0 {
		return fault.New(fault.NotFound, "you have no model of that name").Hint("the settings list your models")
	}
	return v.render(view{page: "model", title: "Settings of the model " + models[at].Name, tab: "account", data: modelPage{Model: models[at]}})
}

// saveModel adds a model, or replaces the one that the path names.
func saveModel(v *visit) (err error) {
	in := api.ModelAdd{OfModel: api.OfModel{Name: v.word("name")}, Kind: v.form("kind"), URL: v.word("url"), Key: v.word("key"), TokenCommand: v.word("token-command")}
	if name := v.param("name"); name != "" {
		in.Name, in.Replace = name, true
	}
	for header := range strings.Lines(v.form("headers")) {
		if header = strings.TrimSpace(header); header != "" {
			in.Headers = append(in.Headers, header)
		}
	}
	if in.Context, err = wholeNumber(v, "context"); err != nil {
		return err
	}
	if in.MaxOutput, err = wholeNumber(v, "max-output"); err != nil {
		return err
	}
	model, err := call(v, api.ModelAddOp, in)
	if err != nil {
		return err
	}
	return v.done("/settings/models/"+model.Name, "Saved "+model.Name+". Its key is never shown again.")
}

func ofModel(v *visit) api.OfModel { return api.OfModel{Name: v.param("name")} }

func priceModel(v *visit) error {
	in := api.ModelPrice{Model: v.param("name") + "/" + v.word("model-id"),
		Input: json.Number(v.word("input")), Cached: json.Number(v.word("cached")), Output: json.Number(v.word("output"))}
	return act(v, api.ModelPriceOp, in, "The price holds for calls from now on.")
}

func capModel(v *visit) error {
	if v.word("monthly") == "" {
		return act(v, api.ModelCapOp, api.ModelCap{OfModel: ofModel(v), None: true}, "It has no cap.")
	}
	return act(v, api.ModelCapOp, api.ModelCap{OfModel: ofModel(v), Monthly: json.Number(v.word("monthly"))}, "Saved the cap.")
}

func shareModel(op api.Op[api.ModelShare, api.Model], message string) handler {
	return func(v *visit) error {
		return act(v, op, api.ModelShare{OfModel: ofModel(v), Actor: v.word("actor")}, message)
	}
}

func removeModel(v *visit) error {
	model, err := call(v, api.ModelRemoveOp, ofModel(v))
	if err != nil {
		return err
	}
	return v.done("/settings/models", "Removed "+model.Name+", and its key.")
}
