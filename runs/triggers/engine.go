package triggers

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/tail"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
)

// Repository is where triggers work, and what they need of the forge.
type Repository struct {
	Name   string
	Git    *refs.Repo
	Jailer *jailer.Jailer
	Places *places.Store
	Forge  refs.Signer // signs the records of signals
	Runs   *runs.Manager
	Feed   *events.Feed
	Log    *slog.Logger

	Keyring identity.Keyring
	// Model gives the full name of a trigger's model, if its agent may use that.
	Model func(ctx context.Context, t Trigger, name string) (string, error)
	// Save stores a Consent's Progress.
	Save func(ctx context.Context, name, progress string) error
}

// Consent is a human's permission for one exact definition of a trigger to act as their agent.
type Consent struct {
	Name, By, Digest string
	Progress         string // how far it has got, in a form that only the Engine reads
}

// Engine fires the triggers of one repository. It has no goroutine until one is enabled.
type Engine struct {
	repo    Repository
	ledger  refs.Forward
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	started sync.Once
	wake    tail.Signal

	mu       sync.Mutex // held while anything fires, so nothing does once Disable has returned
	enabled  map[string]*enabled
	file     object.Node
	defined  []Trigger
	mistakes policy.Mistakes
	failing  bool // the forge itself failed, and will try again
}

// enabled is a Consent with its current progress.
type enabled struct {
	Consent // as it was given
	progress
	saved  progress
	missed bool // an event while it was not armed, which a crash must not bring back
}

// Open continues with the triggers that are enabled, until ctx ends.
func Open(ctx context.Context, repo Repository, consents []Consent) (*Engine, error) {
	e := &Engine{repo: repo, ledger: refs.Forward{Repo: repo.Git}, enabled: map[string]*enabled{}, wake: tail.NewSignal()}
	for _, c := range consents {
		var saved progress
		if err := refs.DecodeVersioned([]byte(c.Progress), progressVersion, &saved); err != nil {
			return nil, err
		}
		e.enabled[c.Name] = &enabled{Consent: c, progress: saved, saved: saved}
		e.enabled[c.Name].Seq = min(saved.Seq, repo.Git.Snapshot().Seq()) // a backup's accounts can be newer than its ledger
	}
	e.ctx, e.stop = context.WithCancel(ctx)
	if len(consents) > 0 {
		e.wakeUp()
	}
	return e, nil
}

// Close waits for a firing that is under way.
func (e *Engine) Close() {
	e.stop()
	e.running.Wait()
}

func (e *Engine) wakeUp() {
	e.started.Do(func() { e.running.Go(e.follow) })
	e.wake.Send()
}

// read brings the definitions up to the trunk. The Engine must be locked.
func (e *Engine) read() error {
	file, err := File.Find(e.repo.Git, e.repo.Git.Snapshot().TrunkTip())
	if err != nil || file == e.file {
		return err
	}
	saved, mistakes, err := File.Read(e.repo.Git, file)
	if err != nil {
		return err
	}
	if e.file, e.defined, e.mistakes = file, nil, mistakes; mistakes == nil {
		e.defined, e.mistakes = parse(saved)
	}
	for i := range e.defined {
		e.defined[i].digest = e.defined[i].Digest()
	}
	return nil
}

// armed is a trigger that may fire.
type armed struct {
	Trigger
	*progress
	by string
}

func (a armed) actor() refs.Actor { return refs.Actor{Name: a.Starter(), Agent: true, Owner: a.by} }

// armed lists the triggers that read as they did when they were enabled. The Engine must be locked.
func (e *Engine) armed() (all []armed) {
	for _, t := range e.defined {
		if c := e.enabled[t.Name]; c != nil && c.Digest == t.digest && !e.repo.Git.Snapshot().Follows() {
			all = append(all, armed{t, &c.progress, c.By})
		}
	}
	for _, c := range e.configuredAgents() {
		if !e.repo.Git.Snapshot().Follows() {
			all = append(all, armed{*c.Configured, &c.progress, c.By})
		}
	}
	return all
}

// readValid is read, and also fails if the file has mistakes.
func (e *Engine) readValid() error {
	if err := e.read(); err != nil || e.mistakes == nil {
		return err
	}
	return errMistakes(e.mistakes)
}

func errMistakes(mistakes policy.Mistakes) error {
	return fault.New(fault.Invalid, "no trigger of the trunk's %s fires, because it has mistakes:\n%v", Path, mistakes).
		Hint("correct it; `%s %s` shows when it is right", File.Checker, Path)
}

// Enable arms a trigger as it reads now, for the events from now on. approve checks and stores the consent.
func (e *Engine) Enable(name, by string, approve func(Trigger, Consent) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.repo.Git.Snapshot().AtHome("fire triggers"); err != nil {
		return err
	}
	if err := e.readValid(); err != nil {
		return err
	}
	at := slices.IndexFunc(e.defined, func(t Trigger) bool { return strings.EqualFold(t.Name, name) })
	if at < 0 {
		return fault.New(fault.NotFound, "the trunk's %s has no trigger of that name", Path).Hint("see `trigger list %s`; a Place's file counts once it is promoted", e.repo.Name)
	}
	t := e.defined[at]
	from := e.fromNow()
	if old := e.enabled[t.Name]; old != nil && old.Digest == t.digest {
		from = old.progress // enabling twice skips no event
	}
	return e.arm(t, by, from, func(c Consent) error { return approve(t, c) })
}

func (e *Engine) fromNow() progress {
	return progress{Version: progressVersion, Seq: e.repo.Git.Snapshot().Seq(), Ticked: time.Now().UTC()}
}

// arm has a trigger fire once its consent is stored. The Engine must be locked.
func (e *Engine) arm(t Trigger, by string, from progress, store func(Consent) error) error {
	c := Consent{t.Name, by, t.digest, from.encode()}
	if err := store(c); err != nil {
		return err
	}
	e.enabled[t.Name] = &enabled{Consent: c, progress: from, saved: from}
	e.wakeUp()
	return nil
}

// Disable withdraws a consent. forget checks that the caller may, and removes the stored one.
func (e *Engine) Disable(name string, forget func(Consent) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.enabled[strings.ToLower(name)]
	if c == nil {
		return fault.New(fault.NotFound, "no trigger of that name is enabled").Hint("see `trigger list %s`", e.repo.Name)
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

// Status is a trigger, with its latest firing and failure.
type Status struct {
	Trigger
	State, By string
	Next      time.Time // its schedule's next tick

	Fired              time.Time
	LastEvent, LastRun string
	Faulted            time.Time
	Fault              fault.Stored // why it last did not fire
}

func (c *enabled) status(t Trigger, state string) Status {
	return Status{Trigger: t, State: state, By: c.By, Fired: c.Fired, LastEvent: c.LastEvent, LastRun: c.LastRun, Faulted: c.Faulted, Fault: c.Fault}
}

// List gives the triggers in the file's order, and then the configured agents and any that were removed from the file.
func (e *Engine) List() (all []Status, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.readValid(); err != nil {
		return nil, err
	}
	for _, t := range e.defined {
		s := Status{Trigger: t, State: Disabled}
		if c := e.enabled[t.Name]; c != nil {
			if s = c.status(t, Changed); c.Digest == t.digest {
				s.State, s.Next = Enabled, armed{t, &c.progress, c.By}.nextTick()
			}
			if e.failing {
				s.Fault, s.Faulted = fault.Plain("the forge failed, and is trying again; its log says why"), time.Now().UTC()
			}
		}
		all = append(all, s)
	}
	for _, name := range slices.Sorted(maps.Keys(e.enabled)) {
		if c := e.enabled[name]; c.Configured != nil {
			all = append(all, c.status(*c.Configured, Enabled))
		} else if !slices.ContainsFunc(e.defined, func(t Trigger) bool { return t.Name == name }) {
			all = append(all, c.status(Trigger{Name: name}, Removed))
		}
	}
	return all, nil
}
