package triggers

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/webhook"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/triggers"
)

func (svc *Service) engine(r *host.Repo) *triggers.Engine { return *svc.engines.Of(r) }

func (svc *Service) pending(ctx context.Context, _ []accounts.Repo) ([]string, error) {
	return svc.Triggers.ReposWithTriggers(ctx)
}

func (svc *Service) open(r *host.Repo) error {
	stored, err := svc.Triggers.Triggers(context.Background(), r.Name, "")
	if err != nil {
		return err
	}
	consents := make([]triggers.Consent, len(stored))
	for i, t := range stored {
		consents[i] = triggers.Consent{Name: t.Name, By: t.By, Digest: t.Digest, Progress: t.Progress}
	}
	engine, err := triggers.Open(svc.Lifetime(), triggers.Repository{
		Name: r.Name, Git: r.Git, Jailer: r.Jailer, Places: r.Places, Forge: svc.Forge, Runs: svc.Runs(r), Feed: svc.Events(r), Log: svc.Log.With("repo", r.Name),
		Model:   svc.triggerModel,
		Keyring: svc.Keyring(r.Places.Directory),
		Save: func(ctx context.Context, name, progress string) error {
			if r.Deleted() { // its name may be another repository's by now
				return nil
			}
			return svc.Triggers.AdvanceTrigger(ctx, r.Name, name, progress)
		},
	}, consents)
	if err != nil {
		return err
	}
	*svc.engines.Of(r) = engine
	r.OnStop(engine.Close)
	return nil
}

// triggerModel refuses a ChatGPT login, since nobody starts a trigger's run in person.
func (svc *Service) triggerModel(ctx context.Context, t triggers.Trigger, name string) (string, error) {
	m, _, err := svc.ModelFor(ctx, t.As, t.Starter(), name)
	if err == nil && t.Harness != "" {
		err = runs.CheckHarness(t.Harness, m.Kind)
	}
	return m.FullName(), err
}

// triggerEnable lends the caller's agent to a trigger. The answer holds the secret of its webhook, if that is new.
func (svc *Service) triggerEnable(ctx context.Context, c *host.Call, in api.TriggerEnable) (api.Trigger, error) {
	var secret string
	err := svc.engine(c.Repo).Enable(in.Name, c.Account.Name, func(t triggers.Trigger, consent triggers.Consent) error {
		if !strings.HasPrefix(consent.Digest, strings.ToLower(in.Digest)) {
			return fault.New(fault.Conflict, "the trigger has changed since you saw it").Hint("read it again with `trigger show %s %s`", c.Repo.Name, t.Name)
		}
		if mine, err := c.May(ctx, host.Need{Permission: access.RunAs, Actor: t.As}); err != nil {
			return err
		} else if !mine {
			return fault.New(fault.Denied, "permission denied: the trigger acts as %s, who is neither you nor an agent of yours", t.As).
				Hint("ask that agent's owner to enable it, or make one with `agent add %s`", t.As)
		}
		if err := svc.engine(c.Repo).Check(ctx, t); err != nil {
			return err
		}
		row := accounts.Trigger{Repo: c.Repo.Name, Name: t.Name, By: consent.By, Digest: consent.Digest, Progress: consent.Progress}
		before, err := svc.Triggers.Triggers(ctx, row.Repo, row.Name)
		switch {
		case err != nil || !slices.Contains(t.On, events.Webhook):
		case len(before) > 0 && before[0].By == row.By && before[0].Sealed != nil && !in.NewSecret:
			row.Sealed = before[0].Sealed
		default:
			secret = webhook.NewSecret()
			row.Sealed, err = svc.Vault.Seal(row.Label(), secret)
		}
		if err != nil {
			return err
		}
		return svc.Triggers.EnableTrigger(ctx, row)
	})
	if err != nil {
		return api.Trigger{}, err
	}
	t, err := svc.triggerShow(ctx, c, in.InTrigger)
	t.Secret = secret
	return t, err
}

// triggerDisable is for whoever enabled it, and for maintainers.
func (svc *Service) triggerDisable(ctx context.Context, c *host.Call, in api.InTrigger) (api.None, error) {
	return api.None{}, svc.engine(c.Repo).Disable(in.Name, func(consent triggers.Consent) error {
		if maintains, err := c.May(ctx, host.Need{Permission: access.Maintain, Repo: c.Repo.Name}); err != nil {
			return err
		} else if !maintains && consent.By != c.Account.Name {
			return fault.New(fault.Denied, "permission denied: %s enabled this trigger", consent.By).Hint("ask them or a maintainer")
		}
		return svc.Triggers.DisableTrigger(ctx, c.Repo.Name, consent.Name)
	})
}
