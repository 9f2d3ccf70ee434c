package triggers

import (
	"context"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/runs/triggers"
)

func triggerAdd(ctx context.Context, c *host.Call, in api.TriggerAdd) (api.Place, error) {
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		return triggers.Editor{Places: c.Repo.Places}.Add(ctx, caller, triggers.Draft{
			Name: in.Name, On: in.On, Branches: in.Branches, Tags: in.Tags, Cron: in.Cron, As: in.As, Wake: in.Wake, Run: triggers.Script(in.Run),
			Harness: in.Harness, Prompt: triggers.Script(in.Prompt), Model: in.Model, Budget: in.Budget, Timeout: time.Duration(in.Timeout),
		})
	})
}

func triggerRemove(ctx context.Context, c *host.Call, in api.InTrigger) (api.Place, error) {
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		return triggers.Editor{Places: c.Repo.Places}.Remove(ctx, caller, in.Name)
	})
}

func printProposed(w *command.Printer, p api.Place) {
	w.Line("The Place %s has the change, which counts once it is promoted.", p.Name)
}
