package web

import (
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/events"
)

// The events that a run's message box sends.
const steerEvent, answerEvent = "steer", "answer"

// acp is the harness that drives any command.
const acp = "acp"

const (
	maxTitle = 80 // characters
	// startPatience is how long the prompt box waits for a run to begin, before it shows the task.
	startPatience = 5 * time.Second
)

// Workers are the triggers that start an agent when it is assigned a task here, one for each agent. It is for the part "prompt-box".
func (f *frame) Workers() (workers []api.Trigger, err error) {
	triggers, err := call(f.visit, api.TriggerListOp, f.visit.inRepo())
	if fault.KindOf(err) == fault.Invalid { // the triggers' own page says what is wrong with their file
		return nil, nil
	}
	for _, t := range triggers {
		listed := slices.ContainsFunc(workers, func(other api.Trigger) bool { return other.As == t.As })
		if t.State == "enabled" && slices.Contains(t.On, events.TaskAssigned) && t.Harness+t.Run != "" && !listed {
			workers = append(workers, t)
		}
	}
	return workers, err
}

// splitPrompt takes the first line for a title. One that is too long is cut at a word, and the body then has all of the text.
func splitPrompt(prompt string) (title, body string) {
	prompt = strings.TrimSpace(prompt)
	title, body, _ = strings.Cut(prompt, "\n")
	title = strings.Join(strings.Fields(title), " ")
	if letters := []rune(title); len(letters) > maxTitle {
		title = string(letters[:maxTitle])
		if space := strings.LastIndex(title, " "); space > len(title)/2 {
			title = title[:space]
		}
		return title + "…", prompt
	}
	return title, strings.TrimSpace(body)
}

// promptAgent opens a task for an agent, so that its work has all that an assigned task has, and goes to its run.
func promptAgent(v *visit) error {
	in := api.TaskOpen{InRepo: v.inRepo(), Assign: v.word("agent"), TaskAttempts: attempts(v)}
	in.Title, in.Body = splitPrompt(v.form("prompt"))
	task, err := call(v, api.TaskOpenOp, in)
	if err != nil {
		return err
	}
	if len(v.warnings.All()) == 0 && in.Attempts < 2 { // the task's page compares attempts
		if run := awaitRun(v, task); run != "" {
			return v.done(repoURL(v.repo.Name, "runs", run), "")
		}
	}
	return assigned(v, repoURL(v.repo.Name, "tasks", task.ID))
}

// awaitRun gives the ID of a new task's run, or none if that is slow to begin. The task is open, so a failure here is not the form's.
func awaitRun(v *visit, task api.Task) string {
	patience := time.After(startPatience)
	for {
		_, changed := v.site.changes.now()
		if detail, _ := call(v, api.TaskShowOp, api.InTask{InRepo: v.inRepo(), ID: task.ID}); len(detail.Runs) > 0 {
			return detail.Runs[0].ID
		}
		select {
		case <-changed:
		case <-patience:
			return ""
		case <-v.ctx().Done():
			return ""
		}
	}
}

// tellAgent gets a message to a run's agent, in whatever state the run is by now.
func tellAgent(v *visit) error {
	text := v.word("text")
	switch {
	case text == "":
		return fault.New(fault.Invalid, "the message is empty").Hint("write what the agent should know")
	case jailer.Mask(text) != text: // before a retry, which a refusal of the message would not undo
		return fault.New(fault.Denied, "the message holds a secret, and every reader of the repository would see it").Hint("take the credential out")
	}
	run, err := call(v, api.RunShowOp, api.RunShow{InRun: inRun(v), Brief: true})
	if err != nil {
		return err
	}
	send := api.RunSend{InRun: inRun(v), Event: steerEvent, Data: text}
	switch {
	case run.Activity == "asking":
		send.Event = answerEvent
	case run.State == "succeeded":
		return continueRun(v, run, text)
	case run.State == "failed" || run.State == "cancelled": // a new run would lack the files that this one has changed
		if _, err := call(v, api.RunRetryOp, api.RunRetry{InRun: inRun(v)}); err != nil {
			return err
		}
	}
	if run, err = call(v, api.RunSendOp, send); err != nil { // an answer to a run's last words starts another
		return err
	}
	return v.done(repoURL(v.repo.Name, "runs", run.ID)+"#latest", "")
}

// continueRun goes on with a finished run's conversation, in a new run like it.
func continueRun(v *visit, run api.Run, prompt string) error {
	place, err := call(v, api.PlaceShowOp, api.InPlace{InRepo: v.inRepo(), Place: run.PlaceID})
	if err != nil {
		return err
	}
	if place.State != "open" { // its name would make a new Place, with no conversation
		return fault.New(fault.Conflict, "the Place %s has been %s", run.Place, place.State).Hint("give the agent a new task, or fork the run")
	}
	in := api.RunStart{InRepo: v.inRepo(), Place: run.Place, Timeout: run.Timeout, RunModel: api.RunModel{Model: run.Model, Budget: run.Budget},
		RunHarness: api.RunHarness{Harness: run.Harness, Prompt: prompt, Continue: true}}
	if run.Harness == acp {
		in.Command = run.Command
	}
	if run.Actor != v.session.Actor.Name {
		in.As = run.Actor
	}
	next, err := call(v, api.RunStartOp, in)
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "runs", next.ID), "")
}
