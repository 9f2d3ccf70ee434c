// Package webhooks handles the operations on outgoing webhooks, and sends each one its repository's events.
package webhooks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/forge/internal/webhook"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/events"
)

const maxWebhooks = 20

// Config is all that the feature can reach.
type Config struct {
	Webhooks accounts.WebhookStore
	Vault    *vault.Vault
	Rights   func() host.Rights
	Events   func(*host.Repo) *events.Feed
	Log      *slog.Logger
}

type service struct {
	Config
	senders host.State[senders]
}

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{Config: config}
	printWebhooks := view.Table("ID ORIGIN KINDS DELIVERED DROPPED FAULT", func(w api.Webhook) []string {
		return []string{w.ID, w.Origin, cmp.Or(strings.Join(w.Kinds, ","), "all"), fmt.Sprint(w.Delivered), fmt.Sprint(w.Dropped), w.Fault}
	})
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.WebhookAddOp, svc.webhookAdd, func(w *command.Printer, h api.Webhook) {
			w.Line("Added the webhook %s. Its messages are signed with this secret, which is not shown again:", h.ID)
			w.Line("%s", h.Secret)
		}),
		ops.Handle(api.WebhookListOp, svc.webhookList, printWebhooks),
		ops.Handle(api.WebhookRemoveOp, svc.webhookRemove, printWebhooks),
	}, Service: host.Service{Open: svc.open, Pending: svc.pending}}
}

func webhookOf(w accounts.Webhook) api.Webhook {
	return api.Webhook{ID: w.ID, Origin: w.Origin, Kinds: strings.Fields(strings.ReplaceAll(w.Kinds, ",", " ")), AddedBy: w.AddedBy, After: w.Position, Delivered: w.Delivered, Dropped: w.Dropped, Fault: w.Fault}
}

func (svc *service) webhookList(ctx context.Context, c *host.Call, _ api.InRepo) ([]api.Webhook, error) {
	all, err := svc.Webhooks.Webhooks(ctx, c.Repo.Name)
	return ops.Each(all, webhookOf), err
}

// webhookAdd sends the events from now on to an address. The answer holds the secret that signs them.
func (svc *service) webhookAdd(ctx context.Context, c *host.Call, in api.WebhookAdd) (out api.Webhook, err error) {
	kinds, err := view.EventKinds(in.EventKinds)
	if err != nil {
		return out, err
	}
	r, senders := c.Repo, svc.senders.Of(c.Repo)
	senders.mu.Lock()
	defer senders.mu.Unlock()
	if len(senders.stop) >= maxWebhooks {
		return out, fault.New(fault.Limit, "%s has %d webhooks, which is the limit", r.Name, maxWebhooks).Hint("remove one with `webhook remove`")
	}
	if err := r.Git.Snapshot().AtHome("send webhooks"); err != nil {
		return out, err
	}
	target := webhook.Target{URL: strings.TrimSpace(in.URL), Secret: webhook.NewSecret(), AllowPrivate: c.Account.Admin}
	encoded, err := json.Marshal(target)
	if err != nil {
		return out, err
	}
	w := accounts.Webhook{ID: refs.NewID(), Repo: r.Name, AddedBy: c.Account.Name, Kinds: strings.Join(kinds, ","), Position: strconv.Itoa(r.Git.Snapshot().Seq())}
	if w.Origin, err = target.Check(); err != nil {
		return out, err
	}
	if w.Sealed, err = svc.Vault.Seal(w.Label(), string(encoded)); err != nil {
		return out, err
	}
	if err := svc.Webhooks.AddWebhook(ctx, w); err != nil {
		return out, err
	}
	senders.stop[w.ID] = svc.startSending(r, w)
	out = webhookOf(w)
	out.Secret = target.Secret
	return out, nil
}

// webhookRemove returns once nothing more is being sent to the address.
func (svc *service) webhookRemove(ctx context.Context, c *host.Call, in api.InWebhook) ([]api.Webhook, error) {
	r, senders := c.Repo, svc.senders.Of(c.Repo)
	senders.mu.Lock()
	defer senders.mu.Unlock()
	if senders.stop[in.ID] == nil {
		return nil, fault.New(fault.NotFound, "%s has no webhook with that ID", r.Name).Hint("`webhook list %s` shows them", r.Name)
	}
	if err := svc.Webhooks.RemoveWebhook(ctx, r.Name, in.ID); err != nil {
		return nil, err
	}
	senders.stop[in.ID]()
	delete(senders.stop, in.ID)
	return svc.webhookList(ctx, c, in.InRepo)
}
