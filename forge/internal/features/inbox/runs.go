package inbox

import (
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/changes"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/inbox"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
)

// questionEntries are the turn of those who can answer them with `run send`.
func questionEntries(repo *host.Repo, overview *runs.Overview, viewer refs.Actor, role accounts.Role) (entries []inboxEntry, err error) {
	if !viewer.Human() || role == accounts.Reader {
		return nil, nil
	}
	asking, err := overview.Asking()
	for _, v := range asking {
		run := v.Run
		if !steers(viewer, role, run) {
			continue
		}
		title, _ := overview.Title(run)
		entries = append(entries, inboxEntry{turn: 1 + int(inbox.Waiting), created: v.Time, InboxItem: api.InboxItem{
			Why: asks(run), Kind: "question", Repo: repo.Name, ID: run.ID, Name: run.Place, Title: title, Owner: run.Actor.Name, Updated: v.Time,
			CheckState: string(checks.None), Run: run.ID, Activity: string(runs.ActivityAsking), Question: run.Question,
		}})
	}
	return entries, err
}

// steers reports whether a writer may answer or retry a run. A peer's is steered only on its own forge.
func steers(viewer refs.Actor, role accounts.Role, run runs.Run) bool {
	involved := viewer.Name == run.StartedBy || viewer.Name == run.Actor.Name || viewer.Name == run.Actor.Owner
	return (involved || role == accounts.Maintainer) && refs.PeerOf(run.Actor.Name) == ""
}

// whyStopped is empty unless a Place's latest run has failed or left it without a change, and nobody has pushed since.
// A script that someone started by hand is theirs to look after.
func whyStopped(overview *runs.Overview, p *places.Place, viewer refs.Actor, role accounts.Role) string {
	current, _ := overview.Current(*p) // the Place's row reports an error
	run := current.Run
	unattended := run.Agent.Harness != "" || strings.HasPrefix(run.StartedBy, runs.TriggerPrefix)
	if !unattended || !run.State.Finished() || run.Base != p.Head || !steers(viewer, role, run) {
		return ""
	}
	activity := overview.Activity(current)
	unchanged := p.Head == p.Base || run.Reviews
	held := activity == runs.ActivityDone && run.Push != ""
	if unchanged && !held && activity != runs.ActivityAsking || activity == runs.ActivityFailed {
		return describeRun(activity, run)
	}
	return ""
}

func asks(run runs.Run) string {
	return "asks: " + changes.Clip(strings.Join(strings.Fields(run.Question), " "), view.MaxSubjectLength)
}

// noteRun adds how a Place's run stands, if it has one. That is all there is to say of a Place without a change.
func (e *inboxEntry) noteRun(activity runs.Activity, run runs.Run, unchanged bool) {
	if run.ID == "" {
		return
	}
	e.Run, e.Activity = run.ID, string(activity)
	if unchanged && e.Why == inbox.NoChange {
		e.Why = describeRun(activity, run)
	}
}

func describeRun(activity runs.Activity, run runs.Run) string {
	reason, _, _ := strings.Cut(run.Reason.String(), "\n")
	reason = changes.Clip(reason, view.MaxSubjectLength)
	switch activity {
	case runs.ActivityAsking:
		return asks(run)
	case runs.ActivityFailed:
		return "its run failed: " + reason
	case runs.ActivityCancelled:
		return "its run was " + reason
	case runs.ActivityDone:
		return "its run ended with no change" + view.NoteIf(reason != "", ": "+reason)
	}
	return "its run is " + string(activity)
}
