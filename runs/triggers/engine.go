package triggers

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
)

// Repository is where triggers work, and what they need of the forge.
type Repository struct {
	Name   string
	Git    *refs.Repo
	Jailer *jailer.Jailer
	Places *places.Book
	Runs   *runs.Book
	Feed   *events.Feed
	Log    *slog.Logger

	// Writer refuses an actor who may not write at this moment.
	Writer func(ctx context.Context, name string) (places.Caller, error)
	// Model gives the full name of a trigger's model, if its agent may use that.
	Model func(ctx context.Context, t Trigger, name string) (string, error)
	Save  func(ctx context.Context, name string, p Progress) error
}

// Consent is a human's leave for one wording of a trigger to act as their agent.
type Consent struct {
	Name, By, Digest string
	Progress
}

// Engine fires the triggers of one repository. It has no goroutine until one is enabled.
type Engine struct {
	Repository
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	started sync.Once
	poked   chan struct{}

	mu       sync.Mutex // held while anything fires, so nothing does once Disable has returned
	enabled  map[string]*enabled
	file     object.Node
	defined  []Trigger
	mistakes policy.Mistakes
	stuck    bool // the forge itself failed, and will try again
}

// enabled is a Consent at work.
type enabled struct {
	Consent
	saved  Progress
	missed bool // an event while it was not armed, which a crash must not bring back
}

// Open continues with the triggers that are enabled, until ctx ends.
func Open(ctx context.Context, repo Repository, consents []Consent) *Engine {
	e := &Engine{Repository: repo, enabled: map[string]*enabled{}, poked: make(chan struct{}, 1)}
	e.ctx, e.stop = context.WithCancel(ctx)
	for _, c := range consents {
		saved := c.Progress
		c.Seq = min(c.Seq, repo.Git.Snapshot().Seq()) // a backup's accounts can be newer than its ledger
		e.enabled[c.Name] = &enabled{Consent: c, saved: saved}
	}
	if len(consents) > 0 {
		e.poke()
	}
	return e
}

// Close waits for a firing that is under way.
func (e *Engine) Close() {
	e.stop()
	e.running.Wait()
}

func (e *Engine) poke() {
	e.started.Do(func() { e.running.Go(e.work) })
	select {
	case e.poked <- struct{}{}:
	default:
	}
}

// read brings the definitions up to the trunk. The Engine must be locked.
func (e *Engine) read() error {
	file, err := File.Find(e.Git, e.Git.Snapshot().TrunkTip())
	if err != nil || file == e.file {
		return err
	}
	saved, mistakes, err := File.Read(e.Git, file)
	if err != nil {
		return err
	}
	if e.file, e.defined, e.mistakes = file, nil, mistakes; mistakes == nil {
		e.defined, e.mistakes = Parse(saved)
	}
	for i := range e.defined {
		e.defined[i].digest = e.defined[i].Digest()
	}
	return nil
}

// armed is a trigger that may fire.
type armed struct {
	Trigger
	*Progress
	by string
}

func (a armed) actor() refs.Actor { return refs.Actor{Name: a.Starter(), Agent: true, Owner: a.by} }

// armed lists the triggers that read as they did when they were enabled. The Engine must be locked.
func (e *Engine) armed() (all []armed) {
	for _, t := range e.defined {
		if c := e.enabled[t.Name]; c != nil && c.Digest == t.digest && !e.Git.Snapshot().Follows() {
			all = append(all, armed{t, &c.Progress, c.By})
		}
	}
	return all
}

func (e *Engine) broken() error {
	if e.mistakes == nil {
		return nil
	}
	return fault.New(fault.Invalid, "no trigger fires, because the trunk's %s has mistakes:\n%v", Path, e.mistakes).
		Hint("correct it; `%s %s` shows when it is right", File.Checker, Path)
}

// Enable arms a trigger as it reads now, for the events from now on. approve checks and stores the consent.
func (e *Engine) Enable(name, by string, approve func(Trigger, Consent) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := cmp.Or(e.Git.Snapshot().AtHome("fire triggers"), e.read(), e.broken()); err != nil {
		return err
	}
	at := slices.IndexFunc(e.defined, func(t Trigger) bool { return strings.EqualFold(t.Name, name) })
	if at < 0 {
		return fault.New(fault.NotFound, "the trunk's %s has no trigger of that name", Path).Hint("see `trigger list %s`; a Place's file counts once it is promoted", e.Name)
	}
	t := e.defined[at]
	c := Consent{t.Name, by, t.digest, Progress{Version: progressVersion, Seq: e.Git.Snapshot().Seq(), Ticked: time.Now().UTC()}}
	if old := e.enabled[t.Name]; old != nil && old.Digest == c.Digest {
		c.Progress = old.Progress // enabling twice skips no event
	}
	if err := approve(t, c); err != nil {
		return err
	}
	e.enabled[t.Name] = &enabled{Consent: c, saved: c.Progress}
	e.poke()
	return nil
}

// Disable withdraws a consent. forget checks that the caller may, and removes the stored one.
func (e *Engine) Disable(name string, forget func(Consent) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.enabled[strings.ToLower(name)]
	if c == nil {
		return fault.New(fault.NotFound, "no trigger of that name is enabled").Hint("see `trigger list %s`", e.Name)
	}
	err := forget(c.Consent)
	if err == nil {
		delete(e.enabled, c.Name)
	}
	return err
}

// The states of a trigger.
const (
	Disabled = "disabled"
	Enabled  = "enabled"
	Changed  = "changed" // since it was enabled, so it does not fire
	Removed  = "removed" // from the file, while it was enabled
)

// Status is a trigger, and how it has fared.
type Status struct {
	Trigger
	Progress
	State, By string
	Next      time.Time // its schedule's next tick
}

// List gives the triggers in the file's order, and then any that were removed from it.
func (e *Engine) List() (all []Status, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := cmp.Or(e.read(), e.broken()); err != nil {
		return nil, err
	}
	for _, t := range e.defined {
		s := Status{Trigger: t, State: Disabled}
		if c := e.enabled[t.Name]; c != nil {
			if s.Progress, s.By, s.State = c.Progress, c.By, Changed; c.Digest == t.digest {
				s.State, s.Next = Enabled, armed{t, &c.Progress, c.By}.nextTick()
			}
			if e.stuck {
				s.Fault, s.Faulted = "the forge failed, and is trying again; its log says why", time.Now().UTC()
			}
		}
		all = append(all, s)
	}
	for _, name := range slices.Sorted(maps.Keys(e.enabled)) {
		if c := e.enabled[name]; !slices.ContainsFunc(e.defined, func(t Trigger) bool { return t.Name == name }) {
			all = append(all, Status{Trigger: Trigger{Name: name}, Progress: c.Progress, State: Removed, By: c.By})
		}
	}
	return all, nil
}
