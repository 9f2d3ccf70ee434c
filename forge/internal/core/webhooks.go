package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/webhook"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/events"
)

const (
	maxWebhooks = 20
	// maxPassedOver is how many entries without a wanted event may have to be read again after a restart.
	maxPassedOver = 256
)

type repoWebhooks struct {
	webhooksMu  sync.Mutex
	stopWebhook map[string]func() // by ID
}

func (c *Core) openWebhooks(r *Repo) error {
	all, err := c.Accounts.Webhooks.Webhooks(context.Background(), r.Name)
	r.stopWebhook = map[string]func(){}
	for _, w := range all {
		c.startWebhook(r, w)
	}
	return err
}

func (r *Repo) closeWebhooks() {
	for _, stop := range r.stopWebhook {
		stop()
	}
}

// AddWebhook sends the events from now on to an address, and returns the secret that signs them.
func (c *Call) AddWebhook(ctx context.Context, url string, kinds []string) (w accounts.Webhook, secret string, err error) {
	r, target := c.Repo, webhook.Target{URL: strings.TrimSpace(url), Secret: webhook.NewSecret(), AllowPrivate: c.Account.Admin}
	r.webhooksMu.Lock()
	defer r.webhooksMu.Unlock()
	if len(r.stopWebhook) >= maxWebhooks {
		return w, "", fault.New(fault.Limit, "%s has %d webhooks, which is the limit", r.Name, maxWebhooks).Hint("remove one with `webhook remove`")
	}
	w = accounts.Webhook{ID: refs.NewID(), Repo: r.Name, AddedBy: c.Account.Name, Kinds: strings.Join(kinds, ","), Position: strconv.Itoa(r.Git.Snapshot().Seq())}
	encoded, encodeErr := json.Marshal(target)
	w.Origin, err = target.Check()
	if err = cmp.Or(r.Git.Snapshot().AtHome("send webhooks"), err, encodeErr); err == nil {
		w.Sealed, err = c.Vault.Seal(w.Label(), string(encoded))
	}
	if err == nil {
		err = c.Accounts.Webhooks.AddWebhook(ctx, w)
	}
	if err == nil {
		c.startWebhook(r, w)
	}
	return w, target.Secret, err
}

// RemoveWebhook returns once nothing more is being sent to it.
func (c *Call) RemoveWebhook(ctx context.Context, id string) error {
	r := c.Repo
	r.webhooksMu.Lock()
	defer r.webhooksMu.Unlock()
	if r.stopWebhook[id] == nil {
		return fault.New(fault.NotFound, "%s has no webhook with that ID", r.Name).Hint("`webhook list %s` shows them", r.Name)
	}
	if err := c.Accounts.Webhooks.RemoveWebhook(ctx, r.Name, id); err != nil {
		return err
	}
	r.stopWebhook[id]()
	delete(r.stopWebhook, id)
	return nil
}

func (c *Core) startWebhook(r *Repo, w accounts.Webhook) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	r.stopWebhook[w.ID] = func() {
		cancel()
		running.Wait()
	}
	running.Go(func() {
		var attempts webhook.Attempts
		for !w.Gone {
			err := c.deliverEvents(ctx, r, &w, &attempts)
			if ctx.Err() != nil {
				return
			}
			w.Fault, w.Gone = command.Refusal(err).Cause, webhook.IsGone(err)
			delay := attempts.Delay(err)
			c.Log.Warn("a webhook is behind", "repo", r.Name, "webhook", w.ID, "retry", delay, "gone", w.Gone,
				"error", errors.Join(err, c.Accounts.Webhooks.AdvanceWebhook(ctx, w)))
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
			}
		}
	})
}

// deliverEvents sends events in order, until one must be tried again. attempts counts that one's failures.
func (c *Core) deliverEvents(ctx context.Context, r *Repo, w *accounts.Webhook, attempts *webhook.Attempts) error {
	after, err := events.ParsePosition(w.Position)
	if err != nil {
		return err
	}
	if last := r.Git.Snapshot().Seq(); after.Seq > last { // a backup's accounts can be newer than its ledger
		after = events.End(last)
	}
	for e, err := range r.Events.Follow(ctx, after) {
		if err != nil {
			return err
		}
		if w.Kinds == "" || slices.Contains(strings.Split(w.Kinds, ","), e.Kind) {
			switch err := c.deliver(ctx, r, *w, e); {
			case err == nil:
				w.Delivered, w.Fault = w.Delivered+1, ""
			case ctx.Err() == nil && attempts.GiveUp(err, time.Since(e.Time)):
				w.Dropped, w.Fault = w.Dropped+1, "event "+e.ID+" was dropped: "+command.Refusal(err).Cause
				c.Log.Warn("a webhook dropped an event", "repo", r.Name, "webhook", w.ID, "event", e.ID, "error", err)
			default:
				return err
			}
			*attempts = webhook.Attempts{}
		} else if e.Seq-after.Seq < maxPassedOver {
			continue
		}
		w.Position, after = e.ID, e.Position()
		if err := c.Accounts.Webhooks.AdvanceWebhook(context.WithoutCancel(ctx), *w); err != nil {
			return err
		}
	}
	return nil
}

// chatText keeps a title from becoming a link or a mention.
var chatText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

func (c *Core) deliver(ctx context.Context, r *Repo, w accounts.Webhook, e events.Event) error {
	adder, err := c.stillHas(ctx, r, w.AddedBy, access.Maintain)
	if err != nil {
		return err
	}
	target := webhook.Target{AllowPrivate: adder.Admin}
	opened, err := c.Vault.Open(w.Label(), w.Sealed)
	body, encodeErr := json.Marshal(struct {
		Type      string       `json:"type"`
		Timestamp time.Time    `json:"timestamp"`
		Text      string       `json:"text"` // which is what a chat shows
		Data      events.Event `json:"data"`
	}{e.Kind, e.Time, chatText.Replace(e.Repo + ": " + e.Summary()), e})
	if err = cmp.Or(err, encodeErr, json.Unmarshal([]byte(opened), &target)); err != nil {
		return err
	}
	return target.Send(ctx, w.ID+"-"+strings.ReplaceAll(e.ID, ".", "-"), body)
}
