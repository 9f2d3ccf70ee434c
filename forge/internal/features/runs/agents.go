package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs"
)

// equip gives a new run the model and the harness that its flags name.
func (svc *handlers) equip(ctx context.Context, request *runs.Request, model api.RunModel, agent api.RunHarness) error {
	switch harnessed := agent.Harness != ""; {
	case agent.Harness == runs.ACP && len(request.Command) == 0:
		return fault.New(fault.Usage, "--harness acp needs the agent's command").Hint("put the program and its arguments after --")
	case harnessed && agent.Harness != runs.ACP && len(request.Command) > 0:
		return fault.New(fault.Usage, "a run has a harness or a command, not both").Hint("give the task with --prompt")
	case !harnessed && (agent.Prompt != "" || agent.Continue):
		return fault.New(fault.Usage, "--prompt and --continue are for a harness").Hint("add one, such as --harness codex")
	}
	request.Agent = runs.Agent{Harness: agent.Harness, Prompt: strings.ReplaceAll(agent.Prompt, "\r\n", "\n"), Continues: agent.Continue}
	return svc.chooseModel(ctx, request, model)
}

// equipFork keeps what the step's run had, unless the flags say otherwise.
func (svc *handlers) equipFork(ctx context.Context, request *runs.Request, in api.RunFork) error {
	step := request.After
	if request.Model = step.Run.Model; len(request.Command) == 0 {
		request.Agent = step.Run.Agent
	}
	if in.Prompt != "" {
		if step.Step.Turn == nil || step.Run.Agent.Harness == "" || len(request.Command) > 0 {
			return fault.New(fault.Usage, "--prompt is for a fork after a harness's turn, with no command").Hint("name a step like turn-2")
		}
		request.Agent.Prompt, request.Agent.After = in.Prompt, step.Step.Turn.Number
	}
	err := svc.chooseModel(ctx, request, in.RunModel)
	if kind := fault.KindOf(err); in.RunModel != (api.RunModel{}) || kind != fault.NotFound && kind != fault.Denied {
		return err
	}
	if len(request.Command) > 0 { // which may well need none
		request.Model = runs.Model{}
		return nil
	}
	return fault.New(fault.Denied, "permission denied: the run uses the model %s, which is not yours to use", step.Run.Model.Name).
		Hint("give one of your own with --model")
}

func (svc *handlers) chooseModel(ctx context.Context, request *runs.Request, flags api.RunModel) error {
	model, name := &request.Model, request.Agent.Harness
	if flags.Model != "" {
		model.Name, model.ID, _ = strings.Cut(flags.Model, "/")
	}
	switch model.Budget = cmp.Or(flags.Budget, model.Budget); {
	case name != "" && model.ID == "":
		return fault.New(fault.Usage, "a harness needs --model NAME/MODEL_ID").Hint("NAME is from `model list`, and MODEL_ID is the provider's name for the model to use")
	case !runs.IsModelID(model.ID) || jailer.Mask(flags.Model) != flags.Model:
		return fault.New(fault.Usage, "--model is not NAME/MODEL_ID").Hint("use the names alone, with no spaces or key")
	case *model == runs.Model{}:
		return nil
	case model.Name == "":
		return fault.New(fault.Usage, "there is no model to spend on").Hint("add --model NAME, from `model list`")
	}
	m, _, err := svc.ModelFor(ctx, request.As.Name, request.By.Name, model.Name)
	switch model.Name = m.FullName(); {
	case err != nil:
		return err
	case name != "":
		return runs.CheckHarness(name, m.Kind)
	case m.Kind == runs.ChatGPT:
		return fault.New(fault.Denied, "%s is a ChatGPT login, which only Codex may use", m.Name).Hint("use --harness codex, or a model with an API key")
	}
	return nil
}

// maySpend refuses a caller who would direct a run's calls to a model that is not theirs to use.
func (svc *handlers) maySpend(ctx context.Context, c *host.Call, id string) error {
	v, err := svc.Of(c.Repo).Get(id)
	if err != nil || v.Run.Model.Name == "" || c.Account.Name == v.Run.StartedBy || c.Account.Name == v.Run.Actor.Owner {
		return err
	}
	if _, _, err = svc.ModelFor(ctx, c.Account.Name, c.Account.Name, v.Run.Model.Name); fault.KindOf(err) == fault.NotFound {
		return fault.New(fault.Denied, "permission denied: the run uses the model %s, which is not shared with you", v.Run.Model.Name).
			Hint("ask its owner, or go on with your own, by `run fork %s %s NEW_PLACE --after STEP --model NAME`", c.Repo.Name, id)
	}
	return err
}

// mayPrompt is maySpend for an event, which a harness takes as a prompt. A command decides for itself what one means.
func (svc *handlers) mayPrompt(ctx context.Context, c *host.Call, id string) error {
	if v, err := svc.Of(c.Repo).Get(id); err != nil || v.Run.Agent.Harness == "" {
		return err
	}
	return svc.maySpend(ctx, c, id)
}

func describeTokens(t api.Tokens, budget int) string {
	if t.Calls == 0 && budget == 0 {
		return ""
	}
	total := fmt.Sprint(t.Total)
	if budget > 0 {
		total += fmt.Sprint(" of ", budget)
	}
	if t.Estimated > 0 {
		total = "about " + total
	}
	return fmt.Sprintf("%s (%d in, of them %d cached; %d out)", total, t.Input, t.Cached, t.Output)
}

func (svc *handlers) runTranscript(_ context.Context, c *host.Call, in api.RunTranscript) (out api.Transcript, err error) {
	v, err := svc.Of(c.Repo).Get(in.ID)
	if err != nil {
		return out, err
	}
	steps, err := svc.Of(c.Repo).History().Steps(v)
	if err != nil {
		return out, err
	}
	turns := slices.DeleteFunc(steps, func(r runs.Record) bool { return r.Step.Turn == nil })
	end := max(len(turns)-in.Offset, 0)
	out.Earlier = max(end-in.Limit, 0)
	for _, r := range turns[out.Earlier:end] {
		entries, err := svc.Of(c.Repo).History().Transcript(r)
		if err != nil {
			return out, err
		}
		out.Turns = append(out.Turns, api.Turn{Step: r.Step.Name, Commit: view.Hash(r.ID), Time: r.Time, Usage: view.Tokens(r.Step.Turn.Tokens),
			Entries: ops.Each(entries, view.TurnEntry)})
	}
	return out, nil
}
