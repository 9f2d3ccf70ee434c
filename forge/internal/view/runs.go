package view

import (
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

// Run is a run as callers see it, without its steps.
func Run(repo *host.Repo, overview *runs.Overview, v runs.View) api.Run {
	r, activity := v.Run, overview.Activity(v)
	title, task := overview.Title(r)
	return api.Run{
		Repo: repo.Name, Title: title, Task: task, Activity: string(activity), LastActivity: v.Active, Question: NoteIf(activity == runs.ActivityAsking, r.Question), Cost: r.Usage.Tokens.Cost.Amount(),
		ID: r.ID, Place: r.Place, PlaceID: r.PlaceID, Actor: r.Actor.Name, StartedBy: r.StartedBy, Command: r.Command, State: string(r.State),
		ExitCode: r.ExitCode, Reason: r.Reason.For(repo.Name), Limit: r.Limit, Base: Hash(r.Base), Commit: Hash(r.Commit), Push: r.Push, Record: Hash(v.ID),
		Node: r.Node, Attempt: r.Attempt, ForkOf: r.ForkOf, Timeout: api.Duration(r.Timeout), Created: r.Created, Started: r.Started, Ended: r.Ended,
		WakesAt: r.WakesAt, WaitingFor: r.WaitingFor, Doing: v.Doing, StepCount: r.Steps,
		Images: Images(r.Images),
		Network: ops.Each(r.Visits, func(v egress.Visit) api.RunVisit {
			return api.RunVisit{Host: v.Host, Outcome: string(v.Outcome), Count: v.Count}
		}),
		Usage: api.RunUsage{Seconds: r.Usage.Awake.Round(time.Millisecond).Seconds(), Tokens: Tokens(r.Usage.Tokens)},
		Model: strings.TrimSuffix(r.Model.Name+"/"+r.Model.ID, "/"), Budget: r.Model.Budget, Harness: r.Agent.Harness, Prompt: r.Agent.Prompt,
	}
}
