// Package triggers handles the operations on triggers, keeps the enabled ones firing, and takes their incoming webhooks.
package triggers

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/triggers"
)

// File is the file on the trunk that declares triggers, for the Jailer to check.
var File = triggers.File

// Config is all that the feature can reach.
type Config struct {
	Forge    refs.Signer
	Keyring  func(identity.Directory) identity.Keyring
	Triggers accounts.TriggerStore
	Actors   accounts.ActorStore
	Repos    accounts.RepoStore
	Vault    *vault.Vault
	Events   func(*host.Repo) *events.Feed
	Runs     func(*host.Repo) *runs.Manager
	Lifetime func() context.Context // ends when the runs are stopped
	ModelFor func(ctx context.Context, actor, startedBy, name string) (m accounts.Model, owner accounts.Actor, err error)
	CheckCap func(ctx context.Context, actor, model, next string) error
	HTTPURL  string
	Log      *slog.Logger
}

// Service keeps each open repository's triggers.
type Service struct {
	Config
	engines host.State[*triggers.Engine]
}

// New has no effects. The host starts the service.
func New(config Config) *Service { return &Service{Config: config} }

// Feature is what the package adds to a forge.
func (svc *Service) Feature() ops.Feature {
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.TriggerListOp, svc.triggerList, view.Table("NAME STATE ON AS LAST", func(t api.Trigger) []string {
			return []string{t.Name, t.State, strings.Join(t.On, ","), t.As, lastOutcome(t)}
		})),
		ops.Handle(api.TriggerShowOp, svc.triggerShow, printTrigger),
		ops.Handle(api.TriggerAddOp, triggerAdd, printProposed),
		ops.Handle(api.TriggerRemoveOp, triggerRemove, printProposed),
		ops.Handle(api.TriggerEnableOp, svc.triggerEnable, printTrigger),
		ops.Handle(api.TriggerDisableOp, svc.triggerDisable, func(w *command.Printer, _ api.None) { w.Line("The trigger is disabled. Runs that it started go on.") }),
		ops.Handle(api.AgentConfigureOp, svc.agentConfigure, printConfigured),
	}, Service: host.Service{Open: svc.open, Pending: svc.pending}}
}

func (svc *Service) triggerList(_ context.Context, c *host.Call, _ api.InRepo) ([]api.Trigger, error) {
	all, err := svc.engine(c.Repo).List()
	return ops.Each(all, func(s triggers.Status) api.Trigger {
		t := api.Trigger{
			Name: s.Name, State: s.State, EnabledBy: s.By, Digest: s.Digest(), On: s.On, Branches: s.Branches, Tags: s.Tags, Cron: s.Cron, Peers: s.Peers,
			As: s.As, Wake: s.Wake, Run: s.Run, Harness: s.Harness, Prompt: s.Prompt, Model: s.Model, Budget: s.Budget, Timeout: api.Duration(s.Timeout),
			PerHour: s.PerHour, MaxDepth: s.MaxDepth,
			Next: s.Next, Fired: s.Fired, LastEvent: s.LastEvent, LastRun: s.LastRun, Faulted: s.Faulted, Fault: s.Fault.For(c.Repo.Name),
		}
		if slices.Contains(s.On, events.Webhook) {
			t.URL = svc.HTTPURL + HookPrefix + c.Repo.Name + "/" + s.Name
		}
		return t
	}), err
}

func (svc *Service) triggerShow(ctx context.Context, c *host.Call, in api.InTrigger) (api.Trigger, error) {
	all, err := svc.triggerList(ctx, c, in.InRepo)
	if err != nil {
		return api.Trigger{}, err
	}
	if at := slices.IndexFunc(all, func(t api.Trigger) bool { return strings.EqualFold(t.Name, in.Name) }); at >= 0 {
		return all[at], nil
	}
	return api.Trigger{}, fault.New(fault.NotFound, "the trunk's %s has no trigger of that name", triggers.Path).Hint("see `trigger list %s`", c.Repo.Name)
}

func lastOutcome(t api.Trigger) string {
	switch {
	case t.State == triggers.Disabled || t.State == triggers.Changed:
		return "waits for `trigger enable` by " + t.As + " or its owner"
	case t.Faulted.After(t.Fired):
		cause, _, _ := strings.Cut(t.Fault, "\n")
		return view.Time(t.Faulted) + " did not fire for " + cause
	case t.LastRun != "":
		return view.Time(t.Fired) + " fired for event " + t.LastEvent + ": run " + t.LastRun
	}
	return ""
}

func printTrigger(w *command.Printer, t api.Trigger) {
	w.Fields("name", t.Name, "state", t.State, "enabled by", t.EnabledBy, "digest", t.Digest, "on", t.On, "branches", t.Branches, "tags", t.Tags,
		"cron", t.Cron, "next", view.Time(t.Next), "peers", t.Peers, "as", t.As, "wake", t.Wake, "harness", t.Harness, "model", t.Model,
		"budget", view.NoteIf(t.Budget > 0, strconv.Itoa(t.Budget)), "timeout", t.Timeout.String(), "per hour", t.PerHour, "max depth", t.MaxDepth,
		"url", t.URL, "secret", t.Secret, "last", lastOutcome(t))
	for _, part := range [][2]string{{"Run:", t.Run}, {"Prompt:", t.Prompt}, {"Last fault:", t.Fault}} {
		if part[1] != "" {
			w.Line("")
			w.Line("%s", part[0])
			view.PrintQuoted(w, part[1])
		}
	}
	if t.Secret != "" {
		w.Line("")
		w.Line("Keep the secret now. It is not shown again.")
	}
}
