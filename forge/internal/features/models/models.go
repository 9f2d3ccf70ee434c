// Package models handles the operations on model providers, and says which of them a run may use.
package models

import (
	"cmp"
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

// Config is all that the feature can reach.
type Config struct {
	Models accounts.ModelStore
	Actors accounts.ActorStore
	Repos  accounts.RepoStore
	Spend  accounts.SpendStore
	Vault  *vault.Vault
	// Count adds to the forge's metrics.
	Count func(input, cached, output int, cost float64)
}

// Service holds the providers' keys.
type Service struct {
	Config
	holds holds
}

// New has no effects. The host starts the service.
func New(config Config) *Service { return &Service{Config: config} }

// Feature is what the package adds to a forge.
func (svc *Service) Feature() ops.Feature {
	return ops.Feature{Ops: append(svc.modelOps(), svc.spendOps()...)}
}

func (svc *Service) modelOps() []ops.Op {
	printShares := func(w *command.Printer, m api.Model) {
		w.Line("%s serves %s.", m.Name, strings.Join(append([]string{m.Owner}, m.SharedWith...), ", "))
	}
	return []ops.Op{
		ops.Handle(api.ModelAddOp, svc.modelAdd, func(w *command.Printer, m api.Model) {
			w.Line("Added %s, at %s.", m.Name, m.URL)
			harness := "codex"
			if m.Kind == runs.Anthropic {
				harness = "claude"
			}
			w.Line("Next: run start REPO PLACE --harness %s --model %s/MODEL_ID --prompt TEXT --wait", harness, m.Name)
		}),
		ops.Handle(api.ModelListOp, svc.modelList, view.Table("NAME OWNER KIND URL AUTH SHARED MONTH", func(m api.Model) []string {
			return []string{m.Name, m.Owner, m.Kind, m.URL, m.Auth, strings.Join(m.SharedWith, ","), describeMonth(m)}
		})),
		ops.Handle(api.ModelRemoveOp, svc.modelRemove, func(w *command.Printer, m api.Model) { w.Line("Removed %s.", m.Name) }),
		ops.Handle(api.ModelShareOp, svc.modelShare, printShares),
		ops.Handle(api.ModelUnshareOp, svc.modelUnshare, printShares),
	}
}

func (svc *Service) modelAdd(ctx context.Context, c *host.Call, in api.ModelAdd) (out api.Model, err error) {
	tokenCommand := strings.TrimSpace(in.TokenCommand)
	m := accounts.Model{Owner: c.Account.Name, Name: in.Name, Kind: in.Kind, Command: tokenCommand != "",
		Headers: in.Headers, Context: in.Context, MaxOutput: in.MaxOutput}
	admin, err := c.May(ctx, host.Need{Permission: access.Administer})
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
	provider, err := runs.Provider{Kind: in.Kind, URL: in.URL, Private: admin, Secret: cmp.Or(tokenCommand, in.Key), IsCommand: m.Command,
		Headers: in.Headers, Context: m.Context, MaxOutput: m.MaxOutput}.Clean()
	if err != nil {
		return out, err
	}
	m.URL = provider.URL
	if m.Sealed, err = svc.Vault.Seal(m.Label(), provider.Secret); err != nil {
		return out, err
	}
	if err := svc.Models.AddModel(ctx, m, in.Replace); err != nil {
		return out, err
	}
	return svc.showModel(ctx, c, in.Name)
}

func (svc *Service) modelList(ctx context.Context, c *host.Call, page api.Page) ([]api.Model, error) {
	models, err := svc.Models.Models(ctx, c.Account)
	if err != nil {
		return nil, err
	}
	var list []api.Model
	for _, m := range ops.PageOf(models, page) {
		shown, err := svc.withSpend(ctx, c, m)
		if err != nil {
			return nil, err
		}
		list = append(list, shown)
	}
	return list, nil
}

// showModel reads one of the caller's models after a change.
func (svc *Service) showModel(ctx context.Context, c *host.Call, name string) (api.Model, error) {
	m, err := svc.ownModel(ctx, c, name)
	if err != nil {
		return api.Model{}, err
	}
	return svc.withSpend(ctx, c, m)
}

func (svc *Service) modelRemove(ctx context.Context, c *host.Call, in api.OfModel) (api.Model, error) {
	m, err := svc.ownModel(ctx, c, in.Name)
	if err == nil {
		err = svc.Models.RemoveModel(ctx, m)
	}
	return modelOf(c, m), err
}

func (svc *Service) modelShare(ctx context.Context, c *host.Call, in api.ModelShare) (api.Model, error) {
	return svc.changeShares(ctx, c, in, func(ctx context.Context, m accounts.Model, with accounts.Actor) error {
		if m.Kind == runs.ChatGPT {
			return fault.New(fault.Denied, "%s is a ChatGPT login, which serves only its owner's own runs", m.Name).Hint("share a model with an API key")
		}
		return svc.Models.ShareModel(ctx, m, with)
	})
}

func (svc *Service) modelUnshare(ctx context.Context, c *host.Call, in api.ModelShare) (api.Model, error) {
	return svc.changeShares(ctx, c, in, svc.Models.UnshareModel)
}

func (svc *Service) changeShares(ctx context.Context, c *host.Call, in api.ModelShare, change func(context.Context, accounts.Model, accounts.Actor) error) (api.Model, error) {
	m, err := svc.ownModel(ctx, c, in.Name)
	if err != nil {
		return api.Model{}, err
	}
	with, err := svc.Actors.Actor(ctx, in.Actor)
	if err != nil {
		return api.Model{}, err
	}
	if with.Human() == m.Owner {
		return api.Model{}, fault.New(fault.Invalid, "your models always serve you and your agents").Hint("name another human, or one of their agents")
	}
	if err := change(ctx, m, with); err != nil {
		return api.Model{}, err
	}
	return svc.showModel(ctx, c, in.Name)
}

func (svc *Service) ownModel(ctx context.Context, c *host.Call, name string) (accounts.Model, error) {
	m, err := svc.Models.Model(ctx, c.Account, name)
	if err == nil && m.Owner != c.Account.Name {
		return accounts.Model{}, fault.New(fault.Denied, "permission denied: the model %s belongs to %s", m.Name, m.Owner).Hint("ask them")
	}
	return m, err
}

func modelOf(c *host.Call, m accounts.Model) api.Model {
	out := api.Model{Name: m.Name, Owner: m.Owner, Kind: m.Kind, URL: m.URL, Auth: "key", Created: m.Created, Context: m.Context, MaxOutput: m.MaxOutput}
	if m.Command {
		out.Auth = "token-command"
	}
	if m.Owner == c.Account.Name {
		out.SharedWith, out.Headers = m.SharedWith, m.Headers
	}
	return out
}
