package models

import (
	"context"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

// ModelFor finds a model that may serve a run with this actor and starter, as things stand now.
func (svc *Service) ModelFor(ctx context.Context, actor, startedBy, name string) (m accounts.Model, owner accounts.Actor, err error) {
	user, err := svc.Actors.Actor(ctx, actor)
	if err != nil {
		return m, owner, err
	}
	if m, err = svc.Models.Model(ctx, user, name); err != nil {
		return m, owner, err
	}
	if owner, err = svc.Actors.Actor(ctx, m.Owner); err != nil {
		return m, owner, err
	}
	switch {
	case owner.Active(time.Now()) != nil:
		err = fault.New(fault.Denied, "%s cannot be used, because its owner is disabled", m.FullName()).Hint("use another model")
	case m.Kind == runs.ChatGPT && !strings.EqualFold(startedBy, m.Owner):
		err = fault.New(fault.Denied, "%s is a ChatGPT login, which serves only runs that %s starts in person", m.Name, m.Owner).Hint("use a model with an API key")
	case m.Command && !owner.Admin:
		err = fault.New(fault.Denied, "%s has a token command, and its owner is not an admin", m.FullName()).Hint("use another model")
	}
	return m, owner, err
}

// Provider gives the gateway the address and key for a run's model.
func (svc *Service) Provider(ctx context.Context, run runs.Run) (runs.Provider, error) {
	m, owner, err := svc.ModelFor(ctx, run.Actor.Name, run.StartedBy, run.Model.Name)
	if fault.KindOf(err) == fault.NotFound { // it was there when the run started
		err = fault.New(fault.NotFound, "the model %s was removed, or is no longer shared with %s", run.Model.Name, run.Actor.Name).
			Hint("once its owner has added or shared it again, `run retry {repo} %[1]s` goes on; "+
				"or use another with `run fork {repo} %[1]s NEW_PLACE --after STEP --model NAME/MODEL_ID`", run.ID)
	}
	if err != nil {
		return runs.Provider{}, err
	}
	secret, err := svc.Vault.Open(m.Label(), m.Sealed)
	return runs.Provider{Name: m.Name, Kind: m.Kind, URL: m.URL, Private: owner.Admin, Secret: secret, IsCommand: m.Command,
		Headers: m.Headers, Context: m.Context, MaxOutput: m.MaxOutput, Billing: func(dir string) runs.Billing { return billing{svc, m, dir, run} }}, err
}
