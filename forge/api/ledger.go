package api

// EntryPhrases say what the actor of each kind of [Entry] did. A %s stands for what they did it to.
var EntryPhrases = map[string]string{
	"create": "created the repository", "import": "imported %s", "push": "pushed %s", "purge": "purged content from the history",
	"set-aside": "set damaged records aside", "memory": "wrote to the repository's memory",

	"open": "opened %s", "edit": "edited %s", "retarget": "changed the target of %s", "update": "rebased %s",
	"apply-suggestion": "applied a suggestion to %s", "discard": "discarded %s", "restore": "restored %s",
	"comment": "commented on %s", "resolve": "resolved or reopened a thread of %s", "approve": "approved %s",
	"request-changes": "requested changes to %s", "dismiss": "set aside a request for changes to %s",
	"queue": "queued %s", "dequeue": "took %s out of the queue", "promote": "promoted %s",
	"push-held": "held a push", "place-conflicted": "found that a Place conflicts with its target",

	"check": "recorded the checks of %s", "check-request": "asked outside CI for a check",
	"check-report": "reported the result of a check", "check-withdraw": "withdrew a request for an outside check",

	"task-open": "opened %s", "task-comment": "commented on %s", "task-assign": "assigned %s",
	"task-claim": "claimed %s", "task-close": "closed %s", "task-reopen": "reopened %s",

	"run-start": "started %s", "run-step": "recorded a step of %s", "run-event": "sent an event to %s",
	"run-state": "changed the state of %s", "run-retry": "retried %s", "run-end": "ended %s",
	"schedule": "fired %s on its schedule", "webhook": "received a webhook for %s",

	"release": "published %s", "release-delete": "deleted %s", "attach": "attached a transcript", "attach-delete": "removed a transcript",

	"sync": "took the home's new entries", "receipt": "acknowledged a peer", "handover": "handed the repository to another key",
	"rotate": "began to sign with a new key", "adopt": "made this forge the repository's home",
	"epoch": "began a new epoch, after a restore", "recovered": "finished recovering from the followers",
}
