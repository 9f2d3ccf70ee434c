package triggers

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// firstEvent names the event that a run starts with, unless its trigger has a name to wake by.
const firstEvent = "trigger"

// cancelTimeout bounds a wait with the Engine locked, since the run that is to end may be waiting for that lock.
const cancelTimeout = 10 * time.Second

// fire acts on an event, once for each attempt that it asks for. reached lists the runs that have it already.
func (e *Engine) fire(a armed, event events.Event, reached []reachedRun) error {
	attempts := 1
	several := (event.Kind == events.TaskAssigned || a.followsUp(event)) && event.Attempts > 1 && a.starts()
	if several {
		attempts = event.Attempts
	}
	for i := range attempts {
		if several {
			event.Attempt = i + 1
		}
		var ids []string
		for _, run := range reached {
			if !several || isAttempt(run.place, event) {
				ids = append(ids, run.id)
			}
		}
		if err := e.fireOnce(a, event, ids); err != nil {
			return err
		}
	}
	return nil
}

// isAttempt reports whether a Place's name is one that openPlace gives to the event's attempt.
func isAttempt(place string, event events.Event) bool {
	return strings.HasPrefix(place+"-", tasks.PlaceName(event.Task, event.Attempt)+"-")
}

// fireOnce wakes the runs that an event is for, or else starts one.
func (e *Engine) fireOnce(a armed, event events.Event, reached []string) error {
	place, err := e.placeFor(a.Trigger, event)
	if err != nil {
		return err
	}
	if a.followsUp(event) && (place.ID == "" || !event.Origin.Human()) {
		return nil
	}
	if copied, err := e.isReviewCopy(place); copied || err != nil {
		return err
	}
	if err := e.checkTask(a.Trigger, event); err != nil && len(reached) == 0 {
		return err
	}
	waiting, err := e.recipients(a.Trigger, event, place)
	if err != nil {
		return err
	}
	defer func() {
		if len(reached) > 0 {
			a.Firings, a.Fired, a.LastEvent, a.LastRun = a.Firings+1, time.Now().UTC(), event.ID, reached[0]
		}
	}()
	waiting = slices.DeleteFunc(waiting, func(v runs.View) bool { return slices.Contains(reached, v.Run.ID) })
	if len(waiting) == 0 && (len(reached) > 0 || !a.starts()) {
		return nil
	}
	depth, err := e.checkLimits(a, event)
	if err != nil {
		return err
	}
	agent, err := e.repo.Keyring.Writer(e.ctx, a.As)
	if err != nil {
		return err
	}
	message := runs.Event{Name: cmp.Or(a.Wake, firstEvent), Data: event.Encode(), Cause: journal.Cause{Trigger: a.Name, Event: event.ID, Depth: depth}}
	sender := agent
	sender.Actor = a.actor()
	var full error // one run's limit keeps the event from no other
	for _, v := range waiting {
		switch _, err := e.repo.Runs.Send(e.ctx, sender, v.Run.ID, asAnswer(v.Run, event, message)); {
		case err == nil:
			reached = append(reached, v.Run.ID)
		case fault.KindOf(err) == fault.Limit:
			full = err
		case fault.KindOf(err) != fault.Conflict: // which is a run that has just finished
			return err
		}
	}
	if len(reached) > 0 || full != nil || !a.starts() {
		return full
	}
	v, err := e.start(a, agent, event, place, message)
	if err != nil {
		return err
	}
	reached = []string{v.Run.ID}
	// A task that ended while the run was being started found no run to stop.
	if err = e.checkTask(a.Trigger, event); fault.KindOf(err) == fault.Conflict {
		ctx, stop := context.WithTimeout(e.ctx, cancelTimeout)
		defer stop()
		if _, err := e.repo.Runs.Cancel(ctx, sender, v.Run.ID); err != nil && fault.KindOf(err) != fault.Conflict {
			return err
		}
	}
	return err
}

// asAnswer lets a person's comment on its Place answer an agent, which would otherwise sleep on with the comment unread.
func asAnswer(run runs.Run, event events.Event, message runs.Event) runs.Event {
	spoken := event.IsAnyOf([]string{events.Comment, events.ChangesRequested, events.TaskComment})
	if run.Question != "" && run.Agent.Harness != "" && spoken && event.Origin.Human() {
		message.Name = runs.AnswerEvent
	}
	return message
}

// checkTask refuses an assignment that has since been taken back, so that it starts nothing.
// Nor does a check, a conflict or a comment on the task bring a configured agent back to such a task, as a person's review does.
func (e *Engine) checkTask(t Trigger, event events.Event) error {
	checked := t.configured() && isVerdict(event) && event.Task != "" || t.followsUp(event)
	if event.Kind != events.TaskAssigned && !checked {
		return nil
	}
	task, err := e.repo.Places.Tasks.Find(event.Task)
	if err != nil || task.State == tasks.Open && strings.EqualFold(task.Holder(time.Now()), t.As) {
		return err
	}
	return fault.New(fault.Conflict, "task %s is closed, or no longer with %s", task.ID, t.As).Hint("see `task show %s %s`", e.repo.Name, task.ID)
}

// checkLimits refuses an event that may not fire, and gives the depth of one that may.
func (e *Engine) checkLimits(a armed, event events.Event) (depth int, err error) {
	if time.Since(a.Hour) >= time.Hour {
		a.Hour, a.Firings = time.Now().UTC(), 0
	}
	if event.Trigger != "" { // a signal was counted before it was recorded
		return 1, nil
	}
	if a.Firings >= a.PerHour {
		return 0, a.tooOften()
	}
	if event.Peer != "" { // whose runs are not here
		return 1, nil
	}
	if _, err := e.repo.Places.Directory.Writer(e.ctx, event.Origin.Name); err != nil {
		return 0, err
	}
	if event.Origin.Run == "" {
		return 1, nil
	}
	cause, err := e.repo.Runs.Get(event.Origin.Run)
	if err == nil && cause.Run.Depth >= a.MaxDepth {
		err = fault.New(fault.Limit, "runs have set each other going %d times in a row, which is its max_depth", cause.Run.Depth).
			Hint("look for a loop; an event from a human starts the count again")
	}
	return cause.Run.Depth + 1, err
}

func (t Trigger) tooOften() error {
	err := fault.New(fault.Limit, "the trigger has fired %d times within an hour, which is its per_hour", t.PerHour)
	if t.configured() {
		return err.Hint("wait, or give the agent a trigger with a higher per_hour in %s", Path)
	}
	return err.Hint("wait, or raise per_hour in %s", Path)
}

// placeFor returns the agent's open Place that an event is about. It is zero if the event needs a new one.
func (e *Engine) placeFor(t Trigger, event events.Event) (places.Place, error) {
	mine := func(p *places.Place) bool { return p.State == places.Open && strings.EqualFold(p.Owner, t.As) }
	if slices.Contains(forAssignee, event.Kind) {
		found, err := e.repo.Places.Select(1, func(p *places.Place) bool {
			return p.Task == event.Task && mine(p) && (event.Attempt == 0 || isAttempt(p.Name, event))
		})
		return append(found, places.Place{})[0], err
	}
	if event.PlaceID == "" {
		return places.Place{}, nil
	}
	p, err := e.repo.Places.Find(event.PlaceID)
	switch {
	case err == nil && t.reviews(event):
		return places.Place{}, p.CheckOpen("")
	case err != nil || mine(&p):
		return p, err
	case event.Kind == events.Push || event.Kind == events.ReviewRequested:
		return places.Place{}, nil
	}
	return p, fault.New(fault.Conflict, "the Place %s has been %s", p.Name, p.State).Hint("`place restore` opens a discarded one again")
}

// recipients lists the unfinished runs that would take the event.
func (e *Engine) recipients(t Trigger, event events.Event, place places.Place) ([]runs.View, error) {
	if t.Wake == "" || t.reviews(event) {
		return nil, nil
	}
	addressed := place.ID != "" || slices.Contains(forAssignee, event.Kind)
	return e.repo.Runs.List(runs.Query{Unfinished: true, Takes: func(r runs.Run) bool {
		switch {
		case !strings.EqualFold(r.Actor.Name, t.As) || addressed && r.PlaceID != place.ID && (place.ID != "" || t.starts()):
			return false
		case !t.starts() && r.Created.Truncate(time.Millisecond).After(event.Time): // as when entries are read again after a crash
			return false
		case r.WaitingFor == t.Wake:
			return true
		case r.Agent.Harness != "": // which hears every event at once, so it gets only those about its own work
			return place.ID != ""
		}
		// A command that is not waiting may never do so, and must not swallow an event that could start a run.
		return !t.starts()
	}}, math.MaxInt)
}

// Check refuses a trigger that could start no run.
func (e *Engine) Check(ctx context.Context, t Trigger) error {
	_, err := e.request(ctx, t)
	return err
}

// request describes a trigger's runs, but for their Place and event.
func (e *Engine) request(ctx context.Context, t Trigger) (request runs.Request, err error) {
	agent, err := e.repo.Places.Directory.Writer(ctx, t.As)
	request = runs.Request{As: agent.Actor, Timeout: t.Timeout}
	if t.Harness != "" {
		request.Agent = runs.Agent{Harness: t.Harness, Prompt: t.Prompt, Continues: true}
	}
	if t.Run != "" {
		request.Command = []string{"sh", "-ec", t.Run}
	}
	if name, id, _ := strings.Cut(t.Model, "/"); name != "" && err == nil {
		request.Model = runs.Model{ID: id, Budget: t.Budget}
		request.Model.Name, err = e.repo.Model(ctx, t, name)
	}
	return request, err
}

func (e *Engine) start(a armed, agent identity.Principal, event events.Event, place places.Place, message runs.Event) (runs.View, error) {
	request, err := e.request(e.ctx, a.Trigger)
	request.By, request.Event, request.Scratch = a.actor(), &message, place.ID == "" && !slices.Contains(forAssignee, event.Kind)
	if request.Reviews = a.reviews(event); request.Reviews {
		request.Agent.Prompt = a.promptToReview()
	}
	if err == nil && place.ID == "" {
		if request.FiredBy = event.PlaceID; event.Kind == events.Push {
			request.Ref = event.Ref
		}
		if request.ProtectedAt, err = e.protectedCommit(a.Trigger, event); err != nil {
			return runs.View{}, err
		}
		place, err = e.openPlace(a.Trigger, agent, event)
	}
	if err != nil {
		return runs.View{}, err
	}
	request.Place = place.Name
	v, err := e.repo.Runs.Start(e.ctx, request)
	if err != nil && request.Scratch && fault.KindOf(err) != fault.Internal && e.ctx.Err() == nil {
		e.discardUnused(agent, place.ID, "Its run could not start.")
	}
	return v, err
}

// openPlace makes a Place whose name follows from the event, so that a crash before the run's start leaves no second one.
func (e *Engine) openPlace(t Trigger, agent identity.Principal, event events.Event) (places.Place, error) {
	draft := places.CreateOptions{Name: t.Name + "-" + event.ID, From: event.Commit, Source: event.PlaceID}
	if t.reviews(event) {
		draft.Name, draft.Title, draft.Copied = copyPrefix+t.As+"-"+event.ID, "Review: "+event.Title, true
	} else if slices.Contains(forAssignee, event.Kind) {
		draft = places.CreateOptions{Name: tasks.PlaceName(event.Task, event.Attempt), Title: event.Title, Task: event.Task}
		if earlier, _ := e.repo.Places.Find(draft.Name); earlier.State == places.Open { // of the task's last assignee
			draft.Name += "-" + event.ID
		}
	}
	if p, _ := e.repo.Places.Find(draft.Name); p.State == places.Open && p.Owner == agent.Name {
		return p, nil
	}
	return e.repo.Places.Create(e.ctx, agent, draft)
}

// clearScratch keeps a trigger that seldom changes anything from filling the list of Places.
func (e *Engine) clearScratch(id string) {
	v, err := e.repo.Runs.Get(id)
	if run := v.Run; err != nil || !run.Scratch || !run.Commit.IsZero() || run.Push != "" {
		return
	}
	if agent, err := e.repo.Keyring.Writer(e.ctx, v.Run.Actor.Name); err == nil {
		e.discardUnused(agent, v.Run.PlaceID, "Its run changed nothing.")
	}
}

func (e *Engine) discardUnused(agent identity.Principal, id, reason string) {
	p, err := e.repo.Places.Find(id)
	others, listErr := e.repo.Runs.List(runs.Query{Unfinished: true, Place: &p}, 1)
	if err = errors.Join(err, listErr); err == nil && p.State == places.Open && p.Revision == 1 && p.Comments == 0 && len(others) == 0 {
		_, err = e.repo.Places.Discard(e.ctx, agent, id, reason, p.Head.String())
	}
	if err != nil && e.ctx.Err() == nil {
		e.repo.Log.Warn("an unused Place stays open", "place", p.Name, "error", err)
	}
}
