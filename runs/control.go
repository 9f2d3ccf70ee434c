package runs

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Limits on a run, beside those of its sandbox.
const (
	maxCommand   = 64 << 10
	maxName      = 200
	maxEventData = 64 << 10
	maxEvents    = 10_000
	maxSteps     = 10_000
	maxInLine    = 1000
)

// Request describes a run to start.
type Request struct {
	By      refs.Actor // who starts it
	As      refs.Actor // whose rights it has
	Place   string
	Command []string
	Timeout time.Duration // the forge's, if zero
	Model   Model
	Agent   Agent  // in place of a Command
	Event   *Event // its first, which is recorded with its start
	Scratch bool
}

// Start queues a run. A missing Place is made from the trunk.
func (b *Book) Start(ctx context.Context, request Request) (View, error) {
	return b.start(ctx, request, Record{})
}

// Fork starts a run in a new Place that keeps another's steps up to the given one. With a command of
// its own it starts from that step's files; without, it replays the other's command.
func (b *Book) Fork(ctx context.Context, after Record, request Request) (View, error) {
	return b.start(ctx, request, after)
}

func (b *Book) start(ctx context.Context, request Request, after Record) (View, error) {
	now := time.Now().UTC()
	run := Run{
		ID: newID(now), Place: request.Place, Actor: request.As, StartedBy: request.By.Name, Command: request.Command,
		Timeout: cmp.Or(request.Timeout, after.Run.Timeout, b.runner.config.Limits.Time), State: Queued, Attempt: 1, Created: now,
		Base: after.Run.Base, ForkOf: after.Run.ID, From: after.ID, Steps: after.Run.Steps, Events: after.Run.Events,
		Model: request.Model, Agent: request.Agent, Scratch: request.Scratch,
	}
	run.Actor.Run = run.ID
	if run.Agent.Harness != "" {
		run.Command = []string{run.Agent.Harness}
	} else if len(run.Command) == 0 {
		run.Command, run.From = after.Run.Command, after.Run.From
	}
	if err := cmp.Or(checkCommand(run.Command), b.checkAgent(run.Agent), b.runner.probe(ctx)); err != nil {
		return View{}, err
	}
	caller, err := b.placeFor(ctx, &run)
	if err != nil {
		return View{}, err
	}
	first := Record{Kind: KindStart, By: request.By, Run: run, Head: cmp.Or(after.Head, run.Base)}
	if first.Files, err = object.TreeOf(b.repo.Git, cmp.Or(after.ID, run.Base)); err != nil {
		return View{}, err
	}
	texts := []jailer.Text{{What: "command", Value: strings.Join(run.Command, " ")}}
	if request.Event != nil {
		if err := cmp.Or(request.Event.check(), first.receive(*request.Event)); err != nil {
			return View{}, err
		}
		texts = append(texts, first.Event.text())
	}
	after.Run = first.Run
	return b.activate(ctx, after, caller.Signer, first, texts...)
}

// newID sorts before all earlier ones, so that the newest runs are the first refs.
func newID(now time.Time) string {
	return fmt.Sprintf("%011x%.7s", 1<<44-1-now.UnixMilli(), refs.NewID())
}

func checkCommand(words []string) error {
	switch line := strings.Join(words, " "); {
	case len(words) == 0 || words[0] == "":
		return fault.New(fault.Usage, "there is no command to run").Hint("put the program and its arguments after --, or give --harness")
	case len(line) > maxCommand:
		return fault.New(fault.Limit, "the command is longer than the limit of %d KiB", maxCommand>>10).Hint("commit it as a script, and run that")
	case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
		return fault.New(fault.Invalid, "the command is not text").Hint("pass binary data in a file")
	case jailer.Mask(line) != line:
		return fault.New(fault.Denied, "the command holds a secret, and every reader of the repository would see it").Hint("take the credential out")
	}
	return nil
}

func checkName(what, name string) error {
	switch {
	case strings.TrimSpace(name) == "" || len(name) > maxName || text.Line(name) != name:
		return fault.New(fault.Usage, "the name of %s must be one line of 1 to %d bytes", what, maxName).Hint("give a short name, such as build")
	case jailer.Mask(name) != name:
		return fault.New(fault.Denied, "the name of %s holds a secret", what).Hint("give it another name")
	}
	return nil
}

// placeFor finds or makes the run's Place, and sets its base.
func (b *Book) placeFor(ctx context.Context, run *Run) (places.Caller, error) {
	p, err := b.repo.Places.Find(run.Place)
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return places.Caller{}, err
	}
	missing := p.State != places.Open || run.ForkOf != ""
	if missing {
		p = places.Place{Name: run.Place, Owner: run.Actor.Name}
	}
	run.Place = p.Name
	caller, err := b.standingIn(ctx, *run, p)
	if err != nil {
		return caller, err
	}
	if missing {
		draft := places.Draft{Name: p.Name}
		if run.ForkOf != "" {
			draft.From = run.Base.String()
		}
		if p, err = b.repo.Places.Create(ctx, caller, draft); err != nil {
			if rival, _ := b.repo.Places.Find(run.Place); rival.State == places.Open && run.ForkOf == "" {
				return b.placeFor(ctx, run) // another start made it meanwhile
			}
			return caller, err
		}
	}
	run.PlaceID, run.Base = p.ID, p.Head
	return caller, nil
}

// standingIn refuses a run whose result the Place would not take.
func (b *Book) standingIn(ctx context.Context, run Run, p places.Place) (places.Caller, error) {
	caller, err := b.repo.Standing(ctx, run)
	if err != nil {
		return caller, err
	}
	allowed, err := caller.MayRevise(ctx, p)
	switch {
	case allowed || err != nil:
		return caller, err
	case p.Owner == run.Actor.Name:
		return caller, fault.New(fault.Denied, "permission denied: %s may not write to %s", p.Owner, b.repo.Name).
			Hint("a maintainer can run `repo grant %s %s writer`", b.repo.Name, p.Owner)
	}
	return caller, fault.New(fault.Denied, "permission denied: the Place %s belongs to %s, not to %s", p.Name, p.Owner, run.Actor.Name).
		Hint("name a new Place, or make one from it with `place create %s NAME --from %s`", b.repo.Name, p.Name)
}

func (b *Book) openPlace(run Run) (places.Place, error) {
	p, err := b.repo.Places.Find(run.PlaceID)
	if err == nil && (p.State != places.Open || p.ID != run.PlaceID) {
		err = fault.New(fault.Conflict, "the Place %s has been %s", run.Place, p.State).
			Hint("continue in another with `run fork`, or after `place restore` with `run retry`")
	}
	return p, err
}

// activate writes the record that makes a run active, and puts the run in line.
func (b *Book) activate(ctx context.Context, last Record, signer refs.Signer, r Record, texts ...jailer.Text) (View, error) {
	b.mu.Lock()
	inLine := len(b.lanes[r.Run.PlaceID])
	b.mu.Unlock()
	if inLine >= maxInLine {
		return View{}, fault.New(fault.Limit, "the Place %s has the limit of %d unfinished runs", r.Run.Place, maxInLine).Hint("wait for them, or cancel some")
	}
	if err := b.mark(); err != nil {
		return View{}, err
	}
	a := &active{book: b, last: last, woken: !last.ID.IsZero()}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !b.enlist(a) {
		return View{}, refs.ErrStale
	}
	if err := a.append(ctx, signer, nil, r, texts...); err != nil {
		b.delist(a)
		return View{}, err
	}
	a.advance()
	return a.view(), nil
}

// Retry makes another attempt at a failed or cancelled run, which keeps its ID and the steps that succeeded.
func (b *Book) Retry(ctx context.Context, by places.Caller, id string, timeout time.Duration, budget int) (View, error) {
	v, err := b.Get(id)
	if err != nil {
		return v, err
	}
	run := v.Run
	if run.State != Failed && run.State != Cancelled {
		return v, fault.New(fault.Conflict, "the run %s is %s, and only a failed or cancelled one can be retried", id, run.State).
			Hint("start a new run, or fork this one with `run fork`")
	}
	if peer := refs.PeerOf(run.Actor.Name); peer != "" {
		return v, fault.New(fault.Conflict, "the run %s belongs to the forge %s, and can be retried only there", id, peer).
			Hint("continue it here, in a new Place, with `run fork`")
	}
	if v.changed != nil { // its end is on record, and its pass has yet to let go of it
		<-v.changed
	}
	p, err := b.openPlace(run)
	if err == nil {
		_, err = b.standingIn(ctx, run, p)
	}
	if err = cmp.Or(err, b.runner.probe(ctx)); err != nil {
		return v, err
	}
	run.State, run.Attempt, run.Timeout = Queued, run.Attempt+1, cmp.Or(timeout, run.Timeout)
	if run.Model.Name != "" {
		run.Model.Budget = cmp.Or(budget, run.Model.Budget)
	}
	run.Outcome, run.Ended, run.Logged, run.Usage.Awake = Outcome{}, time.Time{}, 0, 0
	return b.activate(ctx, v.Record, by.Signer, Record{Kind: KindRetry, By: by.Actor, Files: v.Files, Head: v.Head, Run: run})
}

// lock returns a run that has not finished, locked.
func (b *Book) lock(id string) (*active, error) {
	if a := b.find(id); a != nil {
		if a.mu.Lock(); !a.gone && !a.last.Run.State.Finished() {
			return a, nil
		}
		a.mu.Unlock()
	}
	last, err := b.stored(id)
	if err != nil {
		return nil, err
	}
	if peer := refs.PeerOf(last.Run.Actor.Name); peer != "" && !last.Run.State.Finished() {
		return nil, fault.New(fault.Conflict, "the run %s executes on the forge %s", id, peer).Hint("send this command there")
	}
	return nil, fault.New(fault.Conflict, "the run %s has already finished: it is %s", id, last.Run.State).Hint("start a new run, or see `run retry` and `run fork`")
}

// cancellation is why a pass ends when someone cancels its run.
type cancellation struct{ by refs.Actor }

func (c cancellation) Error() string { return "cancelled by " + c.by.Name }

// Cancel returns once the run has no process, and that is on record.
func (b *Book) Cancel(ctx context.Context, by places.Caller, id string) (View, error) {
	a, err := b.lock(id)
	if err != nil {
		return View{}, err
	}
	defer a.mu.Unlock()
	cause := cancellation{by.Actor}
	for a.stop != nil {
		a.stop(cause)
		changed := a.changed.wait()
		a.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		if a.mu.Lock(); ctx.Err() != nil {
			return View{}, context.Cause(ctx)
		}
	}
	switch state := a.last.Run.State; {
	case state == Cancelled:
	case state.Finished():
		return View{}, fault.New(fault.Conflict, "the run %s finished first: it is %s", id, state).Hint("see `run show %s %s`", b.repo.Name, id)
	default:
		r := a.next(KindEnd, by.Actor)
		r.Run.end(Cancelled, Outcome{Reason: cause.Error()})
		if err := a.append(ctx, by.Signer, nil, r); err != nil {
			return View{}, err
		}
		a.advance()
	}
	return a.view(), nil
}

func (r *Run) end(state State, outcome Outcome) {
	r.State, r.Outcome, r.Ended, r.WakesAt, r.WaitingFor = state, outcome, time.Now().UTC(), time.Time{}, ""
}
