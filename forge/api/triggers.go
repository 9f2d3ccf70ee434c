package api

import (
	"time"

	"github.com/bailey-forge/bailey/runs/events"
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

// TriggerEnable is the input of `trigger enable`.
type TriggerEnable struct {
	InTrigger
	Digest    string `json:"digest" flag:"digest" value:"DIGEST" help:"refuse unless it still has this digest, from trigger show"`
	NewSecret bool   `json:"new_secret" flag:"new-secret" help:"replace the secret of its webhook"`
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
