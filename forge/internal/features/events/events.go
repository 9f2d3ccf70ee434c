// Package events handles the operation that lists or follows a repository's events.
package events

import (
	"context"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/runs/events"
)

// Config is all that the feature can reach.
type Config struct {
	Lifetime func() context.Context // ends when the forge begins to stop
	HTTPURL  string
}

// Service keeps each open repository's feed of events.
type Service struct {
	Config
	feeds host.State[*events.Feed]
}

// New has no effects. The host starts the service.
func New(config Config) *Service { return &Service{Config: config} }

// Feature is what the package adds to a forge.
func (svc *Service) Feature() ops.Feature {
	return ops.Feature{Ops: []ops.Op{ops.Handle(api.EventsOp, svc.eventList, printEvents)}, Service: host.Service{Open: svc.open}}
}

// Of returns the feed of an open repository.
func (svc *Service) Of(r *host.Repo) *events.Feed { return *svc.feeds.Of(r) }

func (svc *Service) open(r *host.Repo) error {
	*svc.feeds.Of(r) = events.NewFeed(r.Name, svc.HTTPURL, r.Git, r.Places)
	return nil
}

func printEvents(w *command.Printer, list []api.Event) {
	for _, e := range slices.Backward(list) {
		w.Raw(eventLine(e))
	}
}

func eventLine(e api.Event) string {
	return fmt.Sprintf("%-8s %s  %s\n", e.ID, view.Time(e.Time), text.Line(e.Summary()))
}

func (svc *Service) eventList(ctx context.Context, c *host.Call, in api.EventList) (list []api.Event, err error) {
	defer c.Repo.WarnOfDamage(ctx)
	kinds, err := view.EventKinds(in.EventKinds)
	if err != nil {
		return nil, err
	}
	takes := func(e api.Event) bool { return len(kinds) == 0 || slices.Contains(kinds, e.Kind) }
	feed, at, limit := svc.Of(c.Repo), c.Repo.Git.Snapshot(), min(in.Limit, in.MaxLimit())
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
		ctx, stop := svc.untilShutdown(ctx)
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
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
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

// untilShutdown is for a call that would otherwise never end.
func (svc *Service) untilShutdown(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(svc.Lifetime(), func() {
		cancel(fault.New(fault.Conflict, "the forge is stopping").Hint("when it is back, go on with --after and the last event's id"))
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
