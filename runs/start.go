package runs

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

const maxPrompt = 64 << 10

// Request describes a run to start.
type Request struct {
	By      refs.Actor // who starts it
	As      refs.Actor // whose rights it has
	Place   string
	Command []string
	Timeout time.Duration // the forge's, if zero
	Model   Model
	Agent   Agent  // in place of a Command, unless it is ACP
	Event   *Event // its first, which is recorded with its start
	Scratch bool   // its Place is made for it alone
	FiredBy string // the ID of another Place, on which it may comment
	Reviews bool   // and it may do nothing else
	Ref     string // whose push made a trigger start it
	// ProtectedAt makes it a protected run, at this commit whatever its Place holds.
	ProtectedAt object.ID
	// After makes it a fork, in a new Place, that keeps another run's steps up to this one. With a
	// Command it starts from that step's files; without, it replays the other's command.
	After Record
}

// Start queues a run. A missing Place is made from the trunk.
func (m *Manager) Start(ctx context.Context, request Request) (View, error) {
	now, after := time.Now().UTC(), request.After
	run := Run{
		ID: journal.NewID(now), Place: request.Place, Actor: request.As, StartedBy: request.By.Name, Command: request.Command,
		Timeout: cmp.Or(request.Timeout, after.Run.Timeout, m.runner.config.Limits.Time), State: Queued, Attempt: 1, Created: now,
		Base: after.Run.Base, ForkOf: after.Run.ID, From: after.ID, Steps: after.Run.Steps, Events: after.Run.Events,
		Model: request.Model, Agent: request.Agent, Scratch: request.Scratch, FiredBy: request.FiredBy, Reviews: request.Reviews, Ref: request.Ref,
	}
	if err := RefuseProtected(after.Run, "cannot be forked"); err != nil {
		return View{}, err
	}
	run.Actor.Run = run.ID
	switch {
	case run.Agent.Harness == ACP && len(run.Command) == 0:
		run.Command = after.Run.Command
	case run.Agent.Harness != "" && run.Agent.Harness != ACP:
		run.Command = []string{run.Agent.Harness}
	case len(run.Command) == 0:
		run.Command, run.From = after.Run.Command, after.Run.From
	}
	if err := journal.CheckCommand(run.Command); err != nil {
		return View{}, err
	}
	if err := m.CheckAgent(run.Agent); err != nil {
		return View{}, err
	}
	if err := m.runner.probe(ctx); err != nil {
		return View{}, err
	}
	caller, err := m.placeFor(ctx, &run, after.Run.PlaceID)
	if err != nil {
		return View{}, err
	}
	if !request.ProtectedAt.IsZero() {
		run.Protected, run.Base = true, request.ProtectedAt
	}
	first := Record{Kind: KindStart, By: request.By, Run: run, Head: cmp.Or(after.Head, run.Base)}
	if first.Files, err = object.TreeOf(m.repo.Git, cmp.Or(after.ID, run.Base)); err != nil {
		return View{}, err
	}
	if request.Event != nil {
		if err := journal.Receive(&first, *request.Event); err != nil {
			return View{}, err
		}
	}
	after.Run = first.Run
	return m.activate(ctx, after, caller.Signer, first, jailer.Text{What: "command", Value: strings.Join(run.Command, " ")})
}

// CheckAgent refuses a harness that is not installed, and a prompt that it may not be given.
func (m *Manager) CheckAgent(agent Agent) error {
	switch prompt := agent.Prompt; {
	case agent.Harness == "":
		return nil
	case strings.TrimSpace(prompt) == "":
		return fault.New(fault.Usage, "a harness needs a prompt").Hint("give the task with --prompt TEXT, or on standard input with --prompt -")
	case len(prompt) > maxPrompt || !utf8.ValidString(prompt):
		return fault.New(fault.Limit, "the prompt must be text, up to the limit of %d KiB", maxPrompt>>10).Hint("commit the rest as a file, and name that")
	case m.repo.Jailer.Mask(prompt) != prompt:
		return fault.New(fault.Denied, "the prompt holds a secret, and every reader of the repository would see it").Hint("take the credential out")
	}
	_, err := harness.Find(agent.Harness, m.runner.config.Mounts, harness.OnForge)
	if m.runner.cluster != nil && fault.KindOf(err) == fault.NotFound {
		return nil // only the nodes need it
	}
	return err
}

// placeFor finds or makes the run's Place, and sets its base.
func (m *Manager) placeFor(ctx context.Context, run *Run, forkedIn string) (identity.Principal, error) {
	p, err := m.repo.Places.Find(run.Place)
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return identity.Principal{}, err
	}
	missing := p.State != places.Open || run.ForkOf != ""
	if missing {
		p = places.Place{Name: run.Place, Owner: run.Actor.Name}
	}
	run.Place = p.Name
	caller, err := m.principalIn(ctx, *run, p)
	if err != nil {
		return caller, err
	}
	if missing {
		draft := places.CreateOptions{Name: p.Name}
		if run.ForkOf != "" {
			source, unknown := m.repo.Places.Find(forkedIn)
			draft.From, draft.Copied, draft.ByRuns = run.Base.String(), true, unknown == nil && !source.ByHand
			draft.Source = source.ID
			if draft.Task, err = m.taskOfFork(ctx, caller, run.ForkOf, source); err != nil {
				return caller, err
			}
		}
		if p, err = m.repo.Places.Create(ctx, caller, draft); err != nil {
			if rival, _ := m.repo.Places.Find(run.Place); rival.State == places.Open && run.ForkOf == "" {
				return m.placeFor(ctx, run, forkedIn) // another start made it meanwhile
			}
			return caller, err
		}
	}
	run.PlaceID, run.Base, run.Title = p.ID, p.Head, p.Title
	return caller, nil
}

// principalIn refuses a run whose result the Place would not take.
func (m *Manager) principalIn(ctx context.Context, run Run, p places.Place) (identity.Principal, error) {
	caller, err := m.repo.Keyring.Run(ctx, run.Actor.Name, run.ID, run.Place)
	if err != nil {
		return caller, err
	}
	allowed, err := caller.MayRevise(ctx, p.Name, p.Owner)
	switch {
	case allowed || err != nil:
		return caller, err
	case p.Owner == run.Actor.Name:
		return caller, fault.New(fault.Denied, "permission denied: %s may not write to %s", p.Owner, m.repo.Name).
			Hint("a maintainer can run `repo grant %s %s writer`", m.repo.Name, p.Owner)
	}
	return caller, fault.New(fault.Denied, "permission denied: the Place %s belongs to %s, not to %s", p.Name, p.Owner, run.Actor.Name).
		Hint("name a new Place, or make one from it with `place create %s NAME --from %s`", m.repo.Name, p.Name)
}
