package triggers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/internal/harness"
)

// agentPrefix starts the name of a configured agent's trigger. No name in the file can have it.
const agentPrefix = "agent:"

const defaultPrompt = `The next message is an event of the forge, as JSON. If it assigns you a task, do what its title and text ask.
If it is a review, a failed check, or a comment on your Place or your task, revise your work to answer it.
If your Place conflicts with its target, fetch that branch from origin, merge it, and resolve the conflicts. Run the project's tests before you finish.`

// Agent is how an agent works on the tasks that it is assigned.
type Agent struct {
	Name, Harness, Model string
	Prompt               string // a general one, if empty
	Run                  string // the command of an ACP agent
	Budget               int
}

// Trigger gives the trigger that puts the agent to work. It is stored with its consent, and is in no file.
func (a Agent) Trigger() (Trigger, error) {
	model, err := parseModel(a.Model)
	if err != nil || !strings.Contains(model, "/") {
		return Trigger{}, fault.New(fault.Usage, "--model is not NAME/MODEL_ID").Hint("NAME is from `model list`, and MODEL_ID is the provider's name for the model to use")
	}
	if strings.EqualFold(a.Harness, harness.ACP) == (Script(a.Run).clean() == "") {
		return Trigger{}, fault.New(fault.Usage, "the harness acp needs --run, and no other takes it").Hint("give --harness acp with the command that starts the agent, or another harness alone")
	}
	name := strings.ToLower(a.Name)
	t := Trigger{
		Name: agentPrefix + name, As: name, Wake: "review",
		On:      []string{events.TaskAssigned, events.TaskComment, events.Comment, events.ChangesRequested, events.CheckFailed, events.PlaceConflicted, events.ReviewRequested},
		Harness: strings.ToLower(a.Harness), Run: Script(a.Run).clean(), Model: model, Budget: a.Budget, Prompt: cmp.Or(strings.ReplaceAll(a.Prompt, "\r\n", "\n"), defaultPrompt),
		PerHour: defaultPerHour, MaxDepth: defaultDepth,
	}
	t.digest = t.Digest()
	return t, nil
}

func (t Trigger) configured() bool { return strings.HasPrefix(t.Name, agentPrefix) }

// followsUp reports whether an event is a comment on a configured agent's task. That adds to work that has begun, if a person wrote it, and begins none.
func (t Trigger) followsUp(event events.Event) bool {
	return t.configured() && event.Kind == events.TaskComment
}

// Configure arms the trigger of an [Agent] in place of its last, for the events from now on. store keeps the consent.
func (e *Engine) Configure(t Trigger, by string, store func(Consent) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	from := e.fromNow()
	if old := e.enabled[t.Name]; old != nil {
		from = old.progress // a change of settings skips no event, and keeps the hour's count
	}
	from.Configured = &t
	return e.arm(t, by, from, store)
}

// configuredAgents lists the consents that hold their own trigger, by name. The Engine must be locked.
func (e *Engine) configuredAgents() (all []*enabled) {
	for _, c := range e.enabled {
		if c.Configured != nil {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(x, y *enabled) int { return cmp.Compare(x.Name, y.Name) })
	return all
}

// listeners picks the triggers that an event fires. A configured agent leaves an event to a trigger of the file
// that starts it too, so that the work is not done and paid for twice.
func listeners(ready []armed, event events.Event, trunk string) (all []armed) {
	for _, a := range ready { // which has those of the file first
		taken := a.configured() && slices.ContainsFunc(all, func(other armed) bool { return other.As == a.As && other.starts() })
		if !taken && a.matches(event, trunk) {
			all = append(all, a)
		}
	}
	return all
}

// WouldStart returns the trigger that would fire if by assigned a task to an agent now, or asked it for a review, or else why none would start.
// kind is that of the event. again says how to repeat it, and ends a hint.
func (e *Engine) WouldStart(ctx context.Context, kind string, agent, by refs.Actor, again string) (Trigger, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.repo.Git.Snapshot().AtHome("fire triggers"); err != nil {
		return Trigger{}, err
	}
	if err := e.read(); err != nil {
		return Trigger{}, err
	}
	event := events.Event{Kind: kind, Assignee: agent.Name, Reviewer: agent.Name, Origin: by}
	var refusal error
	for _, a := range listeners(e.armed(), event, "") {
		if _, refusal = e.checkLimits(a, event); refusal == nil {
			refusal = e.CheckStart(ctx, a.Trigger)
		}
		if refusal == nil {
			return a.Trigger, nil
		}
	}
	if refusal != nil {
		return Trigger{}, refusal
	}
	if by.Name == agent.Name {
		return Trigger{}, fault.New(fault.Conflict, "an agent's own actions never start it").Hint("do the work now, or have someone else ask for it")
	}
	for _, t := range e.defined {
		if t.matches(event, "") {
			return Trigger{}, fault.New(fault.Conflict, "its trigger %s is not enabled as it now reads", t.Name).
				Hint("its owner, %s, can run `trigger enable %s %s`", agent.Owner, e.repo.Name, t.Name)
		}
	}
	return Trigger{}, fault.New(fault.Conflict, "it is not configured to work in %s", e.repo.Name).
		Hint("unless it runs elsewhere and looks for its work, its owner, %s, can run `agent configure %s --harness HARNESS --model NAME/MODEL_ID --repo %s`; %s",
			agent.Owner, agent.Name, e.repo.Name, again)
}

// CheckStart is [Engine.Check], and also refuses a trigger whose harness or prompt would be refused now.
func (e *Engine) CheckStart(ctx context.Context, t Trigger) error {
	if err := e.repo.Git.Snapshot().AtHome("fire triggers"); err != nil {
		return err
	}
	request, err := e.request(ctx, t)
	if err != nil {
		return err
	}
	if e.repo.Jailer.Mask(t.Run) != t.Run {
		return fault.New(fault.Denied, "--run holds a secret, and every reader of the repository would see it").Hint("take the credential out")
	}
	return e.repo.Runs.CheckAgent(request.Agent)
}
