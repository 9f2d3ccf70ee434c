package triggers

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/triggers"
)

// agentConfigure asks for the rights that `trigger enable` does, in every repository before it changes any.
func (svc *Service) agentConfigure(ctx context.Context, c *host.Call, in api.AgentConfigure) (out api.ConfiguredAgent, err error) {
	if mine, err := c.May(ctx, host.Need{Permission: access.RunAs, Actor: in.Name}); err != nil {
		return out, err
	} else if !mine {
		return out, fault.New(fault.Denied, "permission denied: you own no agent of that name").Hint("ask its owner to configure it, or make one with `agent add`")
	}
	agent, err := svc.Actors.Actor(ctx, in.Name)
	if err != nil {
		return out, err
	}
	if agent.Kind != accounts.Agent {
		return out, fault.New(fault.Invalid, "%s is a human, not an agent", agent.Name).Hint("make one with `agent add`")
	}
	if jailer.Mask(in.Model) != in.Model {
		return out, fault.New(fault.Usage, "--model holds a secret").Hint("give NAME/MODEL_ID, where NAME is from `model list`")
	}
	t, err := triggers.Agent{Name: agent.Name, Harness: in.Harness, Model: in.Model, Budget: in.Budget, Prompt: in.Prompt, Run: in.Run}.Trigger()
	if err != nil {
		return out, err
	}
	var repos []*host.Repo
	for _, name := range in.Repos {
		if err := c.Authorize(ctx, host.Need{Permission: access.Approve, Repo: name}); err != nil {
			return out, err
		}
		if err := svc.engine(c.Repo).CheckStart(ctx, t); err != nil {
			return out, err
		}
		if !slices.Contains(repos, c.Repo) {
			repos = append(repos, c.Repo)
		}
	}
	out = api.ConfiguredAgent{Name: agent.Name, Trigger: t.Name, Harness: t.Harness, Model: t.Model, Budget: t.Budget, Prompt: t.Prompt}
	for _, r := range repos {
		err := svc.engine(r).Configure(t, c.Account.Name, func(consent triggers.Consent) error {
			return svc.Triggers.EnableTrigger(ctx, accounts.Trigger{Repo: r.Name, Name: consent.Name, By: consent.By, Digest: consent.Digest, Progress: consent.Progress})
		})
		if err != nil {
			return out, err
		}
		out.Repos = append(out.Repos, r.Name)
	}
	return out, nil
}

// WarnOfTask gives the warning for a caller who assigns a task now, or nil unless that goes to an agent that will not start.
func (svc *Service) WarnOfTask(ctx context.Context, c *host.Call, assignee string) *fault.Error {
	return svc.whyIdle(ctx, c, assignee, events.TaskAssigned, "task", "then assign the task again")
}

// WarnOfReview is [Service.WarnOfTask] for a request for a review.
func (svc *Service) WarnOfReview(ctx context.Context, c *host.Call, reviewer string) *fault.Error {
	return svc.whyIdle(ctx, c, reviewer, events.ReviewRequested, "review", "then remove it as a reviewer, and ask again")
}

func (svc *Service) whyIdle(ctx context.Context, c *host.Call, name, kind, work, again string) *fault.Error {
	agent, _ := svc.Actors.Actor(ctx, name) // the command itself refuses an unknown name
	if agent.Kind != accounts.Agent {
		return nil
	}
	t, err := svc.engine(c.Repo).WouldStart(ctx, kind, host.Identity{Account: agent}.Actor(), c.Actor(), again)
	if err == nil {
		err = svc.CheckCap(ctx, agent.Name, t.Model, again)
	}
	if err == nil {
		return nil
	}
	why := command.Refusal(err)
	return why.WithCause("the forge will not start %s on this %s: %s", agent.Name, work, why.Cause)
}

func printConfigured(w *command.Printer, a api.ConfiguredAgent) {
	for _, repo := range a.Repos {
		w.Line("%s now starts on each task that it is assigned in %s. `trigger disable %s %s` ends that.", a.Name, repo, repo, a.Trigger)
	}
}
