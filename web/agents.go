package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

type repoAgentsPage struct {
	Configured []api.Trigger
	Own        []api.Actor // the viewer's agents that are not configured here
	Models     []api.Model
	Chosen     api.Trigger // whose settings the form changes, if any
}

func (repoAgentsPage) Harnesses() []string { return allowedValues[api.RunHarness]("Harness") }

// Harness is the chosen agent's, or else one that suits the first model.
func (p repoAgentsPage) Harness() string {
	if len(p.Models) > 0 && p.Models[0].Kind == "anthropic" {
		return cmp.Or(p.Chosen.Harness, "claude")
	}
	return cmp.Or(p.Chosen.Harness, "codex")
}

// ChosenModel and ChosenID are the two parts of the chosen agent's model.
func (p repoAgentsPage) ChosenModel() string { return strings.SplitN(p.Chosen.Model, "/", 2)[0] }
func (p repoAgentsPage) ChosenID() string {
	return strings.TrimPrefix(p.Chosen.Model, p.ChosenModel()+"/")
}

// ModelIDs are those that have a price, or are in use here.
func (p repoAgentsPage) ModelIDs() (ids []string) {
	for _, t := range p.Configured {
		ids = append(ids, repoAgentsPage{Chosen: t}.ChosenID())
	}
	for _, m := range p.Models {
		for _, price := range m.Prices {
			ids = append(ids, price.ModelID)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

func ownAgents(v *visit) ([]api.Actor, error) {
	agents, err := call(v, api.AgentListOp, everything)
	return slices.DeleteFunc(agents, func(a api.Actor) bool { return a.Owner != v.session.Actor.Name || a.Disabled }), err
}

func showRepoAgents(v *visit) (err error) {
	var page repoAgentsPage
	if page.Configured, _, err = readTriggers(v); err != nil {
		return err
	}
	if page.Own, err = ownAgents(v); err != nil {
		return err
	}
	if page.Models, err = call(v, api.ModelListOp, everything); err != nil {
		return err
	}
	for _, t := range page.Configured {
		page.Own = slices.DeleteFunc(page.Own, func(a api.Actor) bool { return strings.EqualFold(a.Name, t.As) })
		if t.As == v.query("agent") {
			page.Chosen = t
		}
	}
	return v.render(view{page: "repo-agents", title: "Settings: agents", tab: "settings", data: page})
}

// postedWork reads the part "harness-fields" and those beside it, but for the ones that the chosen harness hides.
func postedWork(v *visit) (work api.TriggerAdd, err error) {
	if work.Harness = v.form("harness"); work.Harness == "" || work.Harness == acp {
		work.Run = v.word("run")
	}
	if work.Harness == "" {
		return work, nil
	}
	if v.word("model-id") == "" {
		return work, fault.New(fault.Invalid, "the model-id is missing").Hint("give the provider's name for the model")
	}
	work.Model, work.Prompt = v.form("model")+"/"+v.word("model-id"), v.word("prompt")
	work.Budget, err = wholeNumber(v, "budget")
	return work, err
}

// configureAgent first adds the agent and grants it its role, where those are missing. So a refused form can be sent again.
func configureAgent(v *visit) error {
	in := api.AgentConfigure{Name: cmp.Or(v.word("agent"), v.word("name")), Repos: []string{v.repo.Name}}
	work, err := postedWork(v)
	if err != nil {
		return err
	}
	in.Harness, in.Model, in.Budget, in.Prompt, in.Run = work.Harness, work.Model, work.Budget, work.Prompt, work.Run
	own, err := ownAgents(v)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(own, func(a api.Actor) bool { return strings.EqualFold(a.Name, in.Name) }) {
		if _, err := call(v, api.AgentAddOp, api.AgentAdd{Name: in.Name}); err != nil {
			return err
		}
	}
	if v.repo.Role == "maintainer" {
		if _, err := call(v, api.RepoGrantOp, api.RepoGrant{RepoRevoke: api.RepoRevoke{InRepo: v.inRepo(), Actor: in.Name}, Role: "writer"}); err != nil {
			return err
		}
	}
	agent, err := call(v, api.AgentConfigureOp, in)
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "settings", "agents"), agent.Name+" now works here. Give it a task, or ask it for a review.")
}
