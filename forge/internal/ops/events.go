package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/runs/events"
)

func eventOps() []op {
	printWebhooks := table("ID ORIGIN KINDS DELIVERED DROPPED FAULT", func(w api.Webhook) []string {
		return []string{w.ID, w.Origin, cmp.Or(strings.Join(w.Kinds, ","), "all"), fmt.Sprint(w.Delivered), fmt.Sprint(w.Dropped), w.Fault}
	})
	return []op{
		Handle(api.EventsOp, Call.eventList, func(w *command.Printer, list []api.Event) {
			for _, e := range slices.Backward(list) {
				w.Raw(eventLine(e))
			}
		}),
		Handle(api.WebhookAddOp, Call.webhookAdd, func(w *command.Printer, h api.Webhook) {
			w.Line("Added the webhook %s. Its messages are signed with this secret, which is not shown again:", h.ID)
			w.Line("%s", h.Secret)
		}),
		Handle(api.WebhookListOp, Call.webhookList, printWebhooks),
		Handle(api.WebhookRemoveOp, Call.webhookRemove, printWebhooks),
	}
}

func eventLine(e api.Event) string {
	return fmt.Sprintf("%-8s %s  %s\n", e.ID, when(e.Time), text.Line(e.Summary()))
}

func splitKinds(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func kindsOf(in api.EventKinds) ([]string, error) {
	kinds := splitKinds(strings.ToLower(in.Kind))
	if slices.ContainsFunc(kinds, func(kind string) bool { return !slices.Contains(events.Kinds(), kind) }) {
		return nil, fault.New(fault.Usage, "--kind names an unknown kind of event").Hint("choose from %s", strings.Join(events.Kinds(), ", "))
	}
	return kinds, nil
}

func (c Call) eventList(ctx context.Context, in api.EventList) (list []api.Event, err error) {
	defer warnOfDamage(ctx, c.Repo)
	kinds, err := kindsOf(in.EventKinds)
	if err != nil {
		return nil, err
	}
	takes := func(e api.Event) bool { return len(kinds) == 0 || slices.Contains(kinds, e.Kind) }
	feed, at, limit := c.Repo.Events, c.Repo.Git.Snapshot(), min(in.Limit, in.MaxLimit())
	after, show := events.End(at.Seq()), eventStream(ctx)
	if in.After != "" {
		after, err = events.ParsePosition(in.After)
	} else if !in.Follow || show != nil {
		if list, err = feed.Latest(at, limit, takes); !in.Follow {
			if len(list) < limit && at.Seq() > events.MaxSearched {
				notice.Warn(ctx, fault.New(fault.Limit, "only the latest %d entries of the ledger were searched for events", events.MaxSearched).
					Hint("`events REPO --after 0` starts from the first"))
			}
			return list, err
		}
		if len(list) > 0 {
			after = list[len(list)-1].Position()
			after.N--
		}
	}
	if err != nil {
		return nil, err
	}
	if in.Follow {
		ctx, stop := c.UntilShutdown(ctx)
		defer stop()
		for e, err := range feed.Follow(ctx, after) {
			if err == nil && takes(e) {
				if show == nil { // the caller gets one answer, so it is what has come by now
					break
				}
				err = show(e)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	for e, err := range feed.Since(after, c.Repo.Git.Snapshot()) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if !takes(e) {
			continue
		}
		if list = append(list, e); len(list) == limit {
			break
		}
	}
	slices.Reverse(list)
	return list, nil
}

// eventStream prints an event at once. It is nil where the caller gets only a result.
func eventStream(ctx context.Context) func(api.Event) error {
	if w := command.Lines(ctx); w != nil {
		return func(e api.Event) error { return command.WriteJSON(w, e) }
	}
	if w := command.Live(ctx); w != nil {
		return func(e api.Event) error {
			_, err := fmt.Fprint(w, eventLine(e))
			return err
		}
	}
	return nil
}

func webhookOf(w accounts.Webhook) api.Webhook {
	return api.Webhook{ID: w.ID, Origin: w.Origin, Kinds: splitKinds(w.Kinds), AddedBy: w.AddedBy, After: w.Position, Delivered: w.Delivered, Dropped: w.Dropped, Fault: w.Fault}
}

func (c Call) webhookAdd(ctx context.Context, in api.WebhookAdd) (api.Webhook, error) {
	kinds, err := kindsOf(in.EventKinds)
	if err != nil {
		return api.Webhook{}, err
	}
	stored, secret, err := c.AddWebhook(ctx, in.URL, kinds)
	added := webhookOf(stored)
	added.Secret = secret
	return added, err
}

func (c Call) webhookList(ctx context.Context, _ api.InRepo) ([]api.Webhook, error) {
	all, err := c.Accounts.Webhooks.Webhooks(ctx, c.Repo.Name)
	return each(all, webhookOf), err
}

func (c Call) webhookRemove(ctx context.Context, in api.InWebhook) ([]api.Webhook, error) {
	if err := c.RemoveWebhook(ctx, in.ID); err != nil {
		return nil, err
	}
	return c.webhookList(ctx, in.InRepo)
}
