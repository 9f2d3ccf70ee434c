package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
)

func triggerRoutes(_, repo routes) {
	repo.get("/settings/agents", signedInOnly(showRepoAgents))
	repo.post("/settings/agents", configureAgent)
	repo.get("/settings/triggers", listTriggers)
	repo.post("/settings/triggers/enable", enableTrigger)
	repo.post("/settings/triggers/disable", disableTrigger)
}

// readTriggers tells the configured agents from the triggers of the trunk's file.
func readTriggers(v *visit) (agents, inFile []api.Trigger, err error) {
	all, err := call(v, api.TriggerListOp, v.inRepo())
	for _, t := range all {
		if strings.HasPrefix(t.Name, "agent:") {
			agents = append(agents, t)
		} else {
			inFile = append(inFile, t)
		}
	}
	return agents, inFile, err
}

type repoAgentsPage struct {
	Configured []api.Trigger
	Own        []api.Actor // the viewer's agents that are not configured here
	Models     []api.Model
	Chosen     api.Trigger // whose settings the form changes, if any
}

// Harnesses leave out acp, which needs a command.
func (repoAgentsPage) Harnesses() []string {
	return slices.DeleteFunc(allowedValues[api.RunHarness]("Harness"), func(name string) bool { return name == acp })
}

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

// configureAgent first adds the agent and grants it its role, where those are missing. So a refused form can be sent again.
func configureAgent(v *visit) (err error) {
	in := api.AgentConfigure{Name: cmp.Or(v.word("agent"), v.word("name")), Harness: v.form("harness"), Model: v.form("model") + "/" + v.word("model-id"),
		Prompt: v.word("prompt"), Repos: []string{v.repo.Name}}
	if in.Budget, err = wholeNumber(v, "budget"); err != nil {
		return err
	}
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

func listTriggers(v *visit) error {
	_, triggers, err := readTriggers(v)
	if err != nil {
		return err
	}
	return v.render(view{page: "triggers", title: "Settings: triggers", tab: "settings", data: triggers})
}

func postedTrigger(v *visit) api.InTrigger {
	return api.InTrigger{InRepo: v.inRepo(), Name: v.form("name")}
}

// enableTrigger consents to the trigger as the page showed it, which its digest names.
func enableTrigger(v *visit) error {
	t, err := call(v, api.TriggerEnableOp, api.TriggerEnable{InTrigger: postedTrigger(v), Digest: v.form("digest"), NewSecret: v.form("renew") != ""})
	if err != nil {
		return err
	}
	if t.Secret != "" {
		return showSecret(v, "The trigger "+t.Name+" is enabled", newSecret{Secret: t.Secret, Use: "Sign each request to `" + t.URL + "` with it."})
	}
	return v.done(v.back(), t.Name+" is enabled.")
}

func disableTrigger(v *visit) error {
	return act(v, api.TriggerDisableOp, postedTrigger(v), "It no longer starts by itself. Runs that it started go on.")
}
