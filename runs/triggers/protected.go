package triggers

import (
	"strings"

	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/events"
)

// protectedCommit returns the commit at which an event's new run is a protected one, or else zero.
//
// Such a run gives up events, shells and forks, so it is one only if it holds a right that writers lack: the secrets
// for protected runs, or that of a tag's run to publish the release.
// A webhook's run is never one, since whoever holds the webhook's secret chooses what the script is told.
func (e *Engine) protectedCommit(t Trigger, event events.Event) (commit object.ID, err error) {
	isTag := strings.HasPrefix(event.Ref, refs.Tags)
	if t.Harness != "" || t.Wake != "" || !isTag && len(e.repo.Jailer.Secrets.List().For(secret.Protected)) == 0 {
		return commit, nil
	}
	at := e.repo.Git.Snapshot()
	branch, isBranch := strings.CutPrefix(event.Ref, refs.Heads)
	protected := isBranch && (branch == at.Trunk() || e.repo.Places.PolicyAt(at).Protects(branch))
	switch {
	case event.Kind == events.Schedule:
		return at.TrunkTip(), nil
	// A push to a Place names it, and its branch may have become a protected one since.
	case event.Kind == events.Push && event.PlaceID == "" && (protected || isTag):
		return e.repo.Git.Resolve(e.ctx, at, event.Commit)
	}
	return commit, nil
}
