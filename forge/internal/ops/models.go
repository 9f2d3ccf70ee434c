package ops

import (
	"cmp"
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

func modelOps() []op {
	printShares := func(w *command.Printer, m api.Model) {
		w.Line("%s serves %s.", m.Name, strings.Join(append([]string{m.Owner}, m.SharedWith...), ", "))
	}
	return []op{
		Handle(api.ModelAddOp, Call.modelAdd, func(w *command.Printer, m api.Model) {
			w.Line("Added %s, at %s.", m.Name, m.URL)
			harness := "codex"
			if m.Kind == runs.Anthropic {
				harness = "pi"
			}
			w.Line("Next: run start REPO PLACE --harness %s --model %s/MODEL_ID --prompt TEXT --wait", harness, m.Name)
		}),
		Handle(api.ModelListOp, Call.modelList, table("NAME OWNER KIND URL AUTH SHARED", func(m api.Model) []string {
			return []string{m.Name, m.Owner, m.Kind, m.URL, m.Auth, strings.Join(m.SharedWith, ",")}
		})),
		Handle(api.ModelRemoveOp, Call.modelRemove, func(w *command.Printer, m api.Model) { w.Line("Removed %s.", m.Name) }),
		Handle(api.ModelShareOp, Call.modelShare, printShares),
		Handle(api.ModelUnshareOp, Call.modelUnshare, printShares),
	}
}

func (c Call) modelAdd(ctx context.Context, in api.ModelAdd) (out api.Model, err error) {
	tokenCommand := strings.TrimSpace(in.TokenCommand)
	m := accounts.Model{Owner: c.Account.Name, Name: in.Name, Kind: in.Kind, Command: tokenCommand != ""}
	admin, err := c.May(ctx, core.Need{Permission: access.Administer})
	switch {
	case err != nil:
	case m.Command == (in.Key != ""):
		err = fault.New(fault.Usage, "give either --key or --token-command").Hint("for a provider that needs no key, give --key none")
	case m.Command && !admin:
		err = fault.New(fault.Denied, "permission denied: only an admin may give a token command, which runs on the forge's host").Hint("give an API key with --key")
	}
	if err != nil {
		return out, err
	}
	provider, err := runs.Provider{Kind: in.Kind, URL: in.URL, Private: admin, Secret: cmp.Or(tokenCommand, in.Key), IsCommand: m.Command}.Clean()
	if err != nil {
		return out, err
	}
	m.URL = provider.URL
	if err := c.SealModel(&m, provider.Secret); err != nil {
		return out, err
	}
	if err := c.Accounts.Models.AddModel(ctx, m, in.Replace); err != nil {
		return out, err
	}
	m, err = c.ownModel(ctx, in.Name)
	return c.modelOf(m), err
}

func (c Call) modelList(ctx context.Context, page api.Page) ([]api.Model, error) {
	models, err := c.Accounts.Models.Models(ctx, c.Account)
	return each(pageOf(models, page), c.modelOf), err
}

func (c Call) modelRemove(ctx context.Context, in api.OfModel) (api.Model, error) {
	m, err := c.ownModel(ctx, in.Name)
	if err == nil {
		err = c.Accounts.Models.RemoveModel(ctx, m)
	}
	return c.modelOf(m), err
}

func (c Call) modelShare(ctx context.Context, in api.ModelShare) (api.Model, error) {
	return c.changeShares(ctx, in, func(ctx context.Context, m accounts.Model, with accounts.Actor) error {
		if m.Kind == runs.ChatGPT {
			return fault.New(fault.Denied, "%s is a ChatGPT login, which serves only its owner's own runs", m.Name).Hint("share a model with an API key")
		}
		return c.Accounts.Models.ShareModel(ctx, m, with)
	})
}

func (c Call) modelUnshare(ctx context.Context, in api.ModelShare) (api.Model, error) {
	return c.changeShares(ctx, in, c.Accounts.Models.UnshareModel)
}

func (c Call) changeShares(ctx context.Context, in api.ModelShare, change func(context.Context, accounts.Model, accounts.Actor) error) (api.Model, error) {
	m, err := c.ownModel(ctx, in.Name)
	if err != nil {
		return api.Model{}, err
	}
	with, err := c.Accounts.Actors.Actor(ctx, in.Actor)
	if err != nil {
		return api.Model{}, err
	}
	if with.Human() == m.Owner {
		return api.Model{}, fault.New(fault.Invalid, "your models always serve you and your agents").Hint("name another human, or one of their agents")
	}
	if err := change(ctx, m, with); err != nil {
		return api.Model{}, err
	}
	m, err = c.ownModel(ctx, in.Name)
	return c.modelOf(m), err
}

func (c Call) ownModel(ctx context.Context, name string) (accounts.Model, error) {
	m, err := c.Accounts.Models.Model(ctx, c.Account, name)
	if err == nil && m.Owner != c.Account.Name {
		return accounts.Model{}, fault.New(fault.Denied, "permission denied: the model %s belongs to %s", m.Name, m.Owner).Hint("ask them")
	}
	return m, err
}

func (c Call) modelOf(m accounts.Model) api.Model {
	out := api.Model{Name: m.Name, Owner: m.Owner, Kind: m.Kind, URL: m.URL, Auth: "key", Created: m.Created}
	if m.Command {
		out.Auth = "token-command"
	}
	if m.Owner == c.Account.Name {
		out.SharedWith = m.SharedWith
	}
	return out
}
