package webhooks

import (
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
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/webhook"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
	"github.com/bailey-forge/bailey/runs/events"
)

// maxPassedOver is how many entries without a wanted event may have to be read again after a restart.
const maxPassedOver = 256

// senders are those of one repository.
type senders struct {
	mu   sync.Mutex
	stop map[string]func() // by the webhook's ID
}

func (svc *service) pending(ctx context.Context, _ []accounts.Repo) ([]string, error) {
	return svc.Webhooks.ReposWithWebhooks(ctx)
}

func (svc *service) open(r *host.Repo) error {
	all, err := svc.Webhooks.Webhooks(context.Background(), r.Name)
	if err != nil {
		return err
	}
	senders := svc.senders.Of(r)
	senders.stop = map[string]func(){}
	for _, w := range all {
		senders.stop[w.ID] = svc.startSending(r, w)
	}
	r.OnStop(func() {
		senders.mu.Lock()
		defer senders.mu.Unlock()
		for _, stop := range senders.stop {
			stop()
		}
	})
	return nil
}

// sender sends one webhook its events, in order.
type sender struct {
	*service
	repo     *host.Repo
	webhook  accounts.Webhook
	attempts webhook.Attempts // at the event that is next
	// readTo is the last entry whose events have all been dealt with. It can be past the stored position.
	readTo int
}

func (svc *service) startSending(r *host.Repo, w accounts.Webhook) (stop func()) {
	s := &sender{service: svc, repo: r, webhook: w}
	return tail.Start(context.Background(), tail.Config{Repo: r.Git, Failed: s.failed, Step: func(ctx context.Context, at *refs.Snapshot) (time.Time, error) {
		if until := s.webhook.PausedUntil; time.Now().Before(until) { // asked for before a restart
			return until, nil
		}
		return time.Time{}, s.catchUp(ctx, at)
	}})
}

func (s *sender) failed(err error, _ int) time.Duration {
	w := &s.webhook
	w.Fault, w.Gone = command.Refusal(err).Cause, webhook.IsGone(err)
	if failure, ok := errors.AsType[*webhook.Failure](err); ok && failure.RetryAfter > 0 {
		w.PausedUntil = time.Now().Add(failure.RetryAfter)
	}
	delay := s.attempts.Delay(err)
	saveErr := s.Webhooks.AdvanceWebhook(context.Background(), *w)
	s.Log.Warn("a webhook is behind", "repo", s.repo.Name, "webhook", w.ID, "retry", delay, "gone", w.Gone, "error", errors.Join(err, saveErr))
	return delay
}

// catchUp sends events until there are no more, or one must be tried again.
func (s *sender) catchUp(ctx context.Context, at *refs.Snapshot) error {
	w := &s.webhook
	if w.Gone {
		return nil
	}
	stored, err := events.ParsePosition(w.Position)
	if err != nil {
		return err
	}
	if stored.Seq > at.Seq() { // a backup's accounts can be newer than its ledger
		stored, w.Position = events.End(at.Seq()), strconv.Itoa(at.Seq())
	}
	after := stored
	if s.readTo > 0 && s.readTo >= stored.Seq {
		after = events.End(s.readTo)
	}
	for e, err := range s.Events(s.repo).Since(after, at) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if w.Kinds == "" || slices.Contains(strings.Split(w.Kinds, ","), e.Kind) {
			switch err := s.send(ctx, e); {
			case err == nil:
				w.Delivered, w.Fault = w.Delivered+1, ""
			case ctx.Err() == nil && s.attempts.GiveUp(err, time.Since(e.Time)):
				w.Dropped, w.Fault = w.Dropped+1, "event "+e.ID+" was dropped: "+command.Refusal(err).Cause
				s.Log.Warn("a webhook dropped an event", "repo", s.repo.Name, "webhook", w.ID, "event", e.ID, "error", err)
			default:
				return err
			}
			s.attempts = webhook.Attempts{}
		} else if e.Seq-stored.Seq < maxPassedOver {
			continue
		}
		w.Position, stored = e.ID, e.Position()
		if err := s.Webhooks.AdvanceWebhook(context.WithoutCancel(ctx), *w); err != nil {
			return err
		}
	}
	s.readTo = at.Seq()
	return nil
}

func (s *sender) send(ctx context.Context, e events.Event) error {
	w := s.webhook
	adder, err := s.Rights().Require(ctx, s.repo, w.AddedBy, access.Maintain)
	if err != nil {
		return err
	}
	opened, err := s.Vault.Open(w.Label(), w.Sealed)
	if err != nil {
		return err
	}
	target := webhook.Target{AllowPrivate: adder.Admin}
	if err := json.Unmarshal([]byte(opened), &target); err != nil {
		return err
	}
	body, err := encodeMessage(e)
	if err != nil {
		return err
	}
	return target.Send(ctx, w.ID+"-"+strings.ReplaceAll(e.ID, ".", "-"), body)
}
