package web

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/triggers"
)

func triggerRoutes(_, repo routes) {
	repo.get("/settings/agents", signedInOnly(showRepoAgents))
	repo.post("/settings/agents", configureAgent)
	repo.get("/settings/triggers", listTriggers)
	repo.post("/settings/triggers", addTrigger)
	repo.post("/settings/triggers/remove", removeTrigger)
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

type triggersPage struct {
	repoAgentsPage
	Triggers []api.Trigger
	Kinds    []string
}

func listTriggers(v *visit) (err error) {
	page := triggersPage{Kinds: triggers.Kinds()}
	if page.Configured, page.Triggers, err = readTriggers(v); err != nil {
		return err
	}
	if v.signedIn() && v.session.Actor.Kind != "agent" {
		if page.Own, err = ownAgents(v); err != nil {
			return err
		}
		if page.Models, err = call(v, api.ModelListOp, everything); err != nil {
			return err
		}
	}
	return v.render(view{page: "triggers", title: "Settings: triggers", tab: "settings", data: page})
}

func addTrigger(v *visit) error {
	in, err := postedWork(v)
	if err != nil {
		return err
	}
	in.InTrigger, in.As, in.On = postedTrigger(v), v.form("as"), v.request.PostForm["on"]
	if slices.Contains(in.On, events.Push) {
		in.Branches, in.Tags = patterns(v.form("branches")), patterns(v.form("tags"))
	}
	if slices.Contains(in.On, events.Schedule) {
		in.Cron = v.word("cron")
	}
	p, err := call(v, api.TriggerAddOp, in)
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "places", p.ID), "Once this is promoted, enable the trigger in the settings.")
}

func patterns(typed string) []string { return strings.Fields(strings.ReplaceAll(typed, ",", " ")) }

func removeTrigger(v *visit) error {
	p, err := call(v, api.TriggerRemoveOp, postedTrigger(v))
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "places", p.ID), "The trigger goes once this is promoted.")
}

func postedTrigger(v *visit) api.InTrigger {
	return api.InTrigger{InRepo: v.inRepo(), Name: v.word("name")}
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
