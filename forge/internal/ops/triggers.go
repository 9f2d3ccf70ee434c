package ops

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/triggers"
)

func triggerOps() []op {
	return append([]op{
		Handle(api.TriggerListOp, Call.triggerList, table("NAME STATE ON AS LAST", func(t api.Trigger) []string {
			return []string{t.Name, t.State, strings.Join(t.On, ","), t.As, lastOutcome(t)}
		})),
		Handle(api.TriggerShowOp, Call.triggerShow, printTrigger),
		Handle(api.TriggerEnableOp, Call.triggerEnable, printTrigger),
		Handle(api.TriggerDisableOp, func(c Call, ctx context.Context, in api.InTrigger) (api.None, error) {
			return api.None{}, c.DisableTrigger(ctx, in.Name)
		}, func(w *command.Printer, _ api.None) { w.Line("The trigger is disabled. Runs that it started go on.") }),
	}, eventOps()...)
}

func (c Call) triggerList(context.Context, api.InRepo) ([]api.Trigger, error) {
	all, err := c.Repo.Triggers.List()
	return each(all, func(s triggers.Status) api.Trigger {
		t := api.Trigger{
			Name: s.Name, State: s.State, EnabledBy: s.By, Digest: s.Digest(), On: s.On, Branches: s.Branches, Tags: s.Tags, Cron: s.Cron, Peers: s.Peers,
			As: s.As, Wake: s.Wake, Run: s.Run, Harness: s.Harness, Prompt: s.Prompt, Model: s.Model, Budget: s.Budget, Timeout: api.Duration(s.Timeout),
			PerHour: s.PerHour, MaxDepth: s.MaxDepth,
			Next: s.Next, Fired: s.Fired, LastEvent: s.LastEvent, LastRun: s.LastRun, Faulted: s.Faulted, Fault: c.named(s.Fault),
		}
		if slices.Contains(s.On, events.Webhook) {
			t.URL = c.HTTPURL + core.HookPrefix + c.Repo.Name + "/" + s.Name
		}
		return t
	}), err
}

func (c Call) triggerShow(ctx context.Context, in api.InTrigger) (api.Trigger, error) {
	all, err := c.triggerList(ctx, in.InRepo)
	if at := slices.IndexFunc(all, func(t api.Trigger) bool { return strings.EqualFold(t.Name, in.Name) }); at >= 0 {
		return all[at], nil
	}
	return api.Trigger{}, cmp.Or[error](err, fault.New(fault.NotFound, "the trunk's %s has no trigger of that name", triggers.Path).Hint("see `trigger list %s`", c.Repo.Name))
}

func (c Call) triggerEnable(ctx context.Context, in api.TriggerEnable) (api.Trigger, error) {
	secret, err := c.EnableTrigger(ctx, in.Name, in.Digest, in.NewSecret)
	if err != nil {
		return api.Trigger{}, err
	}
	t, err := c.triggerShow(ctx, in.InTrigger)
	t.Secret = secret
	return t, err
}

func lastOutcome(t api.Trigger) string {
	switch {
	case t.State == triggers.Disabled || t.State == triggers.Changed:
		return "waits for `trigger enable` by " + t.As + " or its owner"
	case t.Faulted.After(t.Fired):
		cause, _, _ := strings.Cut(t.Fault, "\n")
		return when(t.Faulted) + " did not fire for " + cause
	case t.LastRun != "":
		return when(t.Fired) + " fired for event " + t.LastEvent + ": run " + t.LastRun
	}
	return ""
}

func printTrigger(w *command.Printer, t api.Trigger) {
	w.Fields("name", t.Name, "state", t.State, "enabled by", t.EnabledBy, "digest", t.Digest, "on", t.On, "branches", t.Branches, "tags", t.Tags,
		"cron", t.Cron, "next", when(t.Next), "peers", t.Peers, "as", t.As, "wake", t.Wake, "harness", t.Harness, "model", t.Model,
		"budget", noteIf(t.Budget > 0, strconv.Itoa(t.Budget)), "timeout", t.Timeout.String(), "per hour", t.PerHour, "max depth", t.MaxDepth,
		"url", t.URL, "secret", t.Secret, "last", lastOutcome(t))
	for _, part := range [][2]string{{"Run:", t.Run}, {"Prompt:", t.Prompt}, {"Last fault:", t.Fault}} {
		if part[1] != "" {
			w.Line("")
			w.Line("%s", part[0])
			printQuoted(w, part[1])
		}
	}
	if t.Secret != "" {
		w.Line("")
		w.Line("Keep the secret now. It is not shown again.")
	}
}
