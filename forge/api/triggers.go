package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/runs/events"
)

// The operations on triggers, events and webhooks.
var (
	TriggerListOp = Op[InRepo, []Trigger]{Name: "trigger list", Needs: access.Read,
		Summary: "List the trunk's triggers, each with its last firing or fault"}
	TriggerShowOp = Op[InTrigger, Trigger]{Name: "trigger show", Needs: access.Read,
		Summary: "Show all that a trigger would do"}
	TriggerAddOp = Op[TriggerAdd, Place]{Name: "trigger add", Needs: access.Approve,
		Summary: "Open a Place that adds a trigger to the trunk's file",
		Details: "Each flag is a key of the file. Once the Place is promoted, the agent's owner can enable the trigger."}
	TriggerRemoveOp = Op[InTrigger, Place]{Name: "trigger remove", Needs: access.Approve,
		Summary: "Open a Place that takes a trigger out of the trunk's file"}
	TriggerEnableOp = Op[TriggerEnable, Trigger]{Name: "trigger enable", Needs: access.Approve,
		Summary: "Let a trigger act as your agent, as long as it reads as it does now",
		Details: "The repository's writers can then set it going, and it spends on the model that it names."}
	TriggerDisableOp = Op[InTrigger, None]{Name: "trigger disable", Needs: access.Approve,
		Summary: "Stop a trigger from firing"}
	AgentConfigureOp = Op[AgentConfigure, ConfiguredAgent]{Name: "agent configure", Needs: access.ActAsHuman,
		Summary: "Let your agent work by itself on the tasks that it is assigned",
		Details: "A comment on its task or Place, a request for changes, a failed check or a conflict brings it back, and it reviews a Place when asked. " +
			"The repository's writers can then set it going, " +
			"and it spends on the model. Repositories that you do not name keep their settings. `trigger disable REPO agent:NAME` ends it."}
	EventsOp = Op[EventList, []Event]{Name: "events", Needs: access.Read, Waits: true,
		Summary: "List or follow what happens in a repository",
		Details: "With --follow and --json, each event is one line of JSON, oldest first. To miss none, go on later with --after and the last id."}
	WebhookAddOp = Op[WebhookAdd, Webhook]{Name: "webhook add", Needs: access.Maintain,
		Summary: "Send a repository's events to a URL, signed"}
	WebhookListOp = Op[InRepo, []Webhook]{Name: "webhook list", Needs: access.Maintain,
		Summary: "List a repository's webhooks, and any fault"}
	WebhookRemoveOp = Op[InWebhook, []Webhook]{Name: "webhook remove", Needs: access.Maintain,
		Summary: "Stop sending events to a URL"}
)

// Event is one thing that happened in a repository.
type Event = events.Event

// EventKinds selects some kinds of event.
type EventKinds struct {
	Kind string `json:"kind" flag:"kind" value:"KIND,..." help:"only these kinds of event, such as push,check-failed"`
}

// EventList is the input of `events`.
type EventList struct {
	InRepo
	EventKinds
	After  string `json:"after" flag:"after" value:"SEQ" help:"the events after this entry's number, or after this event's id; without it, the latest"`
	Follow bool   `json:"follow" flag:"follow" help:"print events as they happen; over the API, wait for the next"`
	Limit  int    `json:"limit" flag:"limit" value:"N" default:"100" help:"list at most this many"`
}

// Trigger is an entry of the trunk's .bailey/triggers.yaml, and how it has fared.
type Trigger struct {
	Name      string `json:"name"`
	State     string `json:"state"` // disabled, enabled, changed or removed
	EnabledBy string `json:"enabled_by"`
	Digest    string `json:"digest"`

	On       []string `json:"on"`
	Branches []string `json:"branches"`
	Tags     []string `json:"tags"`
	Cron     string   `json:"cron"`
	Peers    []string `json:"peers"`
	As       string   `json:"as"`
	Wake     string   `json:"wake"`
	Run      string   `json:"run"`
	Harness  string   `json:"harness"`
	Prompt   string   `json:"prompt"`
	Model    string   `json:"model"`
	Budget   int      `json:"budget"`
	Timeout  Duration `json:"timeout"`
	PerHour  int      `json:"per_hour"`
	MaxDepth int      `json:"max_depth"`

	URL       string    `json:"url,omitempty"`    // of its incoming webhook
	Secret    string    `json:"secret,omitempty"` // only when it has just been made
	Next      time.Time `json:"next,omitzero"`
	Fired     time.Time `json:"fired,omitzero"`
	LastEvent string    `json:"last_event"`
	LastRun   string    `json:"last_run"`
	Faulted   time.Time `json:"faulted,omitzero"`
	Fault     string    `json:"fault"` // why it last did not fire
}

// InTrigger names a trigger.
type InTrigger struct {
	InRepo
	Name string `json:"name" arg:"NAME" help:"the trigger"`
}

// TriggerAdd is the input of `trigger add`.
type TriggerAdd struct {
	InTrigger
	On       []string `json:"on" flag:"on" value:"EVENT" required:"true" help:"what fires it"`
	Branches []string `json:"branches" flag:"branches" value:"PATTERN" help:"the branches whose pushes count; without any, the trunk"`
	Tags     []string `json:"tags" flag:"tags" value:"PATTERN" help:"the tags whose pushes count"`
	Cron     string   `json:"cron" flag:"cron" value:"TIMES" words:"true" help:"the times of a schedule"`
	As       string   `json:"as" flag:"as" value:"AGENT" required:"true" help:"whom its runs act as"`
	Wake     string   `json:"wake" flag:"wake" value:"NAME" help:"send the event to unfinished runs under this name"`
	Run      string   `json:"run" flag:"run" value:"SCRIPT" words:"true" help:"a script for sh -e"`
	Harness  string   `json:"harness" flag:"harness" value:"HARNESS" help:"a coding agent, as for run start"`
	Prompt   string   `json:"prompt" flag:"prompt" value:"TEXT" words:"true" help:"what that agent is told before the event"`
	Model    string   `json:"model" flag:"model" value:"NAME/MODEL_ID" help:"the model that it spends on"`
	Budget   int      `json:"budget" flag:"budget" value:"TOKENS" positive:"true" help:"the most that each run may spend"`
	Timeout  Duration `json:"timeout" flag:"timeout" value:"1h" help:"how long each run may be awake"`
}

// TriggerEnable is the input of `trigger enable`.
type TriggerEnable struct {
	InTrigger
	Digest    string `json:"digest" flag:"digest" value:"DIGEST" help:"refuse unless it still has this digest, from trigger show"`
	NewSecret bool   `json:"new_secret" flag:"new-secret" help:"replace the secret of its webhook"`
}

// AgentConfigure is the input of `agent configure`.
type AgentConfigure struct {
	Name    string   `json:"name" arg:"NAME" help:"an agent that you own"`
	Harness string   `json:"harness" flag:"harness" value:"HARNESS" required:"true" help:"the coding agent, as for run start"`
	Model   string   `json:"model" flag:"model" value:"NAME/MODEL_ID" required:"true" help:"the model that it spends on"`
	Budget  int      `json:"budget" flag:"budget" value:"TOKENS" positive:"true" help:"the most that each run may spend"`
	Prompt  string   `json:"prompt" flag:"prompt" value:"TEXT" words:"true" help:"what it is told before each task or review"`
	Run     string   `json:"run" flag:"run" value:"COMMAND" words:"true" help:"with the harness acp, the command line that starts the agent"`
	Repos   []string `json:"repos" flag:"repo" value:"REPO" required:"true" help:"where it works"`
}

// ConfiguredAgent is the output of `agent configure`.
type ConfiguredAgent struct {
	Name    string   `json:"name"`
	Trigger string   `json:"trigger"` // its name in `trigger list`
	Harness string   `json:"harness"`
	Model   string   `json:"model"`
	Budget  int      `json:"budget"`
	Prompt  string   `json:"prompt"`
	Repos   []string `json:"repos"` // those that were named
}

// Webhook is an address that is sent a repository's events.
type Webhook struct {
	ID        string   `json:"id"`
	Origin    string   `json:"origin"` // the rest of its URL is kept secret
	Kinds     []string `json:"kinds"`  // empty for all
	AddedBy   string   `json:"added_by"`
	Secret    string   `json:"secret,omitempty"` // only when it has just been made
	After     string   `json:"after"`            // the last event that it is done with
	Delivered int      `json:"delivered"`
	Dropped   int      `json:"dropped"`
	Fault     string   `json:"fault"` // why the last try failed
}

// WebhookAdd is the input of `webhook add`.
type WebhookAdd struct {
	InRepo
	URL string `json:"url" arg:"URL" secret:"true" help:"where to POST; - reads standard input"`
	EventKinds
}

// InWebhook names a webhook.
type InWebhook struct {
	InRepo
	ID string `json:"id" arg:"ID" help:"the webhook"`
}
