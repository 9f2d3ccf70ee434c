package runs

import (
	"context"
	"strconv"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/runs"
)

func (svc *handlers) conversationOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.RunReplyOp, svc.runReply, func(w *command.Printer, reply api.Reply) {
			w.Block(reply.Text)
			for _, call := range reply.Calls {
				w.Line("> %s %s", call.Tool, commandCell([]string{call.Text}))
			}
		}),
		ops.Handle(api.RunEventsOp, svc.runEvents, view.Table("NUMBER EVENT ACTOR TIME DATA", func(e api.SentEvent) []string {
			return []string{strconv.Itoa(e.Number), e.Name, e.Actor, view.Time(e.Time), commandCell([]string{e.Data})}
		})),
	}
}

func (svc *handlers) runReply(ctx context.Context, c *host.Call, in api.RunReply) (api.Reply, error) {
	reply, err := svc.Of(c.Repo).AwaitReply(ctx, in.ID, in.After)
	calls := ops.Each(reply.Calls, func(e runs.Entry) api.TurnEntry { return api.TurnEntry{Kind: e.Kind, Tool: e.Tool, Text: e.Text} })
	return api.Reply{Text: reply.Text, Calls: calls, Began: reply.Began, Version: reply.Version}, err
}

// runEvents lists the newest first, which is also how it learns of a turn before the events that the turn heard.
func (svc *handlers) runEvents(_ context.Context, c *host.Call, in api.RunEvents) ([]api.SentEvent, error) {
	v, err := svc.Of(c.Repo).Get(in.ID)
	if err != nil {
		return nil, err
	}
	list, heardIn := []api.SentEvent{}, map[int]string{}
	for r, err := range runs.Records(c.Repo.Git, v.ID) {
		if err != nil {
			return nil, c.Repo.Git.NameDamage(runs.RefPrefix+in.ID, err)
		}
		if r.Run.Events == 0 || len(list) == ops.Reach(in.Page) {
			break
		}
		if r.Step != nil && r.Step.Turn != nil {
			for _, number := range r.Step.Turn.Heard {
				heardIn[number] = r.Step.Name
			}
		}
		if e := r.Event; e != nil {
			list = append(list, api.SentEvent{RunEvent: api.RunEvent{Name: e.Name, Actor: r.By.Name, Time: r.Time},
				Number: e.Number, Data: e.Data, Trigger: e.Cause.Trigger, First: r.Kind == runs.KindStart, Turn: heardIn[e.Number]})
		}
	}
	return ops.PageOf(list, in.Page), nil
}
