package core

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/webhook"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/triggers"
)

// HookPrefix starts the path of an incoming webhook. A repository's name and a trigger's follow.
const HookPrefix = "/api/hooks/"

type repoTriggers struct {
	Events   *events.Feed
	Triggers *triggers.Engine
}

// startListening opens the repositories in which something must happen with nobody calling.
func (c *Core) startListening(ctx context.Context) error {
	names, err := c.Accounts.Triggers.Listening(ctx)
	for _, name := range names {
		listed, err := c.Accounts.Repos.Repo(ctx, name)
		if err != nil {
			return err
		}
		c.setGoing(listed, "triggers and webhooks")
	}
	return err
}

func (c *Core) openTriggers(r *Repo) error {
	stored, err := c.Accounts.Triggers.Triggers(context.Background(), r.Name, "")
	if err != nil {
		return err
	}
	consents := make([]triggers.Consent, len(stored))
	for i, t := range stored {
		consents[i] = triggers.Consent{Name: t.Name, By: t.By, Digest: t.Digest, Progress: t.Progress}
	}
	r.Events = events.NewFeed(r.Name, r.Git, r.Places)
	r.Triggers, err = triggers.Open(c.runner.Lifetime(), triggers.Repository{
		Name: r.Name, Git: r.Git, Jailer: r.Jailer, Places: r.Places, Runs: r.Runs, Feed: r.Events, Log: c.Log.With("repo", r.Name),
		Model:     c.triggerModel,
		Directory: c.directory(r),
		Save: func(ctx context.Context, name, progress string) error {
			if c.isDeleted(r) { // its name may be another repository's by now
				return nil
			}
			return c.Accounts.Triggers.AdvanceTrigger(ctx, r.Name, name, progress)
		},
	}, consents)
	return err
}

func (c *Core) isDeleted(r *Repo) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return r.deleted
}

func (r *Repo) closeTriggers() {
	if r.Triggers != nil {
		r.Triggers.Close()
	}
}

// stillHas refuses an actor who is not here, and could not do something in a repository if they were.
func (c *Core) stillHas(ctx context.Context, r *Repo, name string, permission access.Permission) (accounts.Actor, error) {
	account, err := c.Accounts.Actors.Actor(ctx, name)
	if err == nil {
		err = account.Active(time.Now())
	}
	if err != nil {
		return account, err
	}
	question, err := c.question(ctx, Identity{Account: account}, r.Listed())
	if err != nil {
		return account, err
	}
	if allowed, err := c.allowed(ctx, question, permission); allowed || err != nil {
		return account, err
	}
	role := map[access.Permission]accounts.Role{access.Write: accounts.Writer, access.Maintain: accounts.Maintainer}[permission]
	return account, fault.New(fault.Denied, "%s is not a %s of %s", account.Name, role, r.Name).Hint("a maintainer can run `repo grant %s %s %s`", r.Name, account.Name, role)
}

// triggerModel refuses a ChatGPT login, since nobody starts a trigger's run in person.
func (c *Core) triggerModel(ctx context.Context, t triggers.Trigger, name string) (string, error) {
	m, _, err := c.ModelFor(ctx, t.As, t.Starter(), name)
	if err == nil && t.Harness != "" {
		err = runs.CheckHarness(t.Harness, m.Kind)
	}
	return m.FullName(), err
}

// EnableTrigger lends the caller's agent to a trigger, whose digest must start with seen.
// It returns the secret of its webhook, if that is new.
func (c *Call) EnableTrigger(ctx context.Context, name, seen string, newSecret bool) (secret string, err error) {
	err = c.Repo.Triggers.Enable(name, c.Account.Name, func(t triggers.Trigger, consent triggers.Consent) error {
		if !strings.HasPrefix(consent.Digest, strings.ToLower(seen)) {
			return fault.New(fault.Conflict, "the trigger has changed since you saw it").Hint("read it again with `trigger show %s %s`", c.Repo.Name, t.Name)
		}
		if mine, err := c.May(ctx, Need{Permission: access.RunAs, Actor: t.As}); err != nil {
			return err
		} else if !mine {
			return fault.New(fault.Denied, "permission denied: the trigger acts as %s, who is neither you nor an agent of yours", t.As).
				Hint("ask that agent's owner to enable it, or make one with `agent add %s`", t.As)
		}
		if err := c.Repo.Triggers.Check(ctx, t); err != nil {
			return err
		}
		row := accounts.Trigger{Repo: c.Repo.Name, Name: t.Name, By: consent.By, Digest: consent.Digest, Progress: consent.Progress}
		before, err := c.Accounts.Triggers.Triggers(ctx, row.Repo, row.Name)
		switch {
		case err != nil || !slices.Contains(t.On, events.Webhook):
		case len(before) > 0 && before[0].By == row.By && before[0].Sealed != nil && !newSecret:
			row.Sealed = before[0].Sealed
		default:
			secret = webhook.NewSecret()
			row.Sealed, err = c.Vault.Seal(row.Label(), secret)
		}
		if err != nil {
			return err
		}
		return c.Accounts.Triggers.EnableTrigger(ctx, row)
	})
	return secret, err
}

// DisableTrigger is for whoever enabled it, and for maintainers.
func (c *Call) DisableTrigger(ctx context.Context, name string) error {
	return c.Repo.Triggers.Disable(name, func(consent triggers.Consent) error {
		if maintains, err := c.May(ctx, Need{Permission: access.Maintain, Repo: c.Repo.Name}); err != nil {
			return err
		} else if !maintains && consent.By != c.Account.Name {
			return fault.New(fault.Denied, "permission denied: %s enabled this trigger", consent.By).Hint("ask them or a maintainer")
		}
		return c.Accounts.Triggers.DisableTrigger(ctx, c.Repo.Name, consent.Name)
	})
}

// ReceiveWebhook takes a message for a trigger. Its signature is all its authority, and is checked before the repository is opened.
func (c *Call) ReceiveWebhook(ctx context.Context, repo, trigger string, header http.Header, body []byte) (seq int, err error) {
	listed, err := c.Accounts.Repos.Repo(ctx, repo)
	if fault.KindOf(err) == fault.NotFound {
		return 0, webhook.ErrUnsigned
	} else if err != nil {
		return 0, err
	}
	found, err := c.Accounts.Triggers.Triggers(ctx, listed.Name, strings.ToLower(trigger))
	if err != nil {
		return 0, err
	}
	if trigger == "" || len(found) == 0 || found[0].Sealed == nil {
		return 0, webhook.ErrUnsigned
	}
	t := found[0]
	secret, err := c.Vault.Open(t.Label(), t.Sealed)
	if err != nil {
		c.Log.Error("cannot check a webhook", "error", err)
		return 0, webhook.ErrUnsigned
	}
	id, err := webhook.Verify(header, secret, time.Now(), body)
	if err != nil {
		return 0, err
	}
	if !utf8.Valid(body) {
		return 0, fault.New(fault.Invalid, "the body is not UTF-8 text").Hint("send JSON, or other text")
	}
	if c.Repo, err = c.Open(listed); err != nil {
		return 0, err
	}
	return c.Repo.Triggers.Receive(ctx, t.Name, id, string(body))
}

// UntilShutdown is for a call that would otherwise never end.
func (c *Core) UntilShutdown(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.runner.Lifetime(), func() {
		cancel(fault.New(fault.Conflict, "the forge is stopping").Hint("when it is back, go on with --after and the last event's id"))
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
