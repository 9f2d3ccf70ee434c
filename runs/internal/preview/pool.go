// Package preview decides which apps are awake: it starts one when it is asked for, puts it to sleep when it is idle,
// and bounds their number. An app that sleeps is nothing but its workspace.
package preview

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/internal/wait"
)

const (
	// maxLog is how much of the end of an app's output is kept.
	maxLog = 32 << 10
	// restAfterFailure is how long the failure of an app is the answer, before a request starts it again.
	restAfterFailure = 5 * time.Second
)

// ErrAsleep is why an app has ended that did not fail.
var ErrAsleep = fault.New(fault.Conflict, "the preview has been stopped or replaced").Hint("load the page again")

// Key names a Place among those of all repositories.
type Key struct{ Repo, Place string }

// Plan says how to run an app.
type Plan struct {
	Head, Settings string          // a change to either replaces the app
	Lifetime       context.Context // of its repository
	// Go starts some work in the background, unless the repository is closing.
	Go func(work func()) (started bool)
	// Serve runs the app until ctx ends, and calls [App.Listens] once it does. It returns when no process is left.
	Serve func(ctx context.Context, app *App) error
}

// Pool is the apps of a forge. It is safe for concurrent use.
type Pool struct {
	idle  time.Duration
	slots chan struct{} // one for each app that may have a process

	mu   sync.Mutex
	apps map[Key]*App // the latest of each Place, until it is gone or its failure is forgotten
}

// NewPool lets size apps be awake at once, each until it has gone unused for the idle time.
func NewPool(size int, idle time.Duration) *Pool {
	return &Pool{idle: idle, slots: make(chan struct{}, size), apps: map[Key]*App{}}
}

// App is one start of a preview.
type App struct {
	Head string

	settings string
	ctx      context.Context
	stop     context.CancelCauseFunc
	listens  chan struct{}
	gone     chan struct{} // closed when it has no process

	transport http.RoundTripper // set before listens is closed
	failure   error             // set before gone is
	ended     time.Time         // likewise

	// The pool's lock guards these.
	users    int
	lastUsed time.Time
	timer    *time.Timer

	logging sync.Mutex
	log     []byte
}

// Find returns nil for a Place whose preview sleeps.
func (p *Pool) Find(key Key) *App {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.apps[key]
}

// Wake returns a Place's app, which it starts if need be. That stays awake at least until done is called.
func (p *Pool) Wake(key Key, plan Plan) (app *App, done func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if app = p.apps[key]; app == nil || !app.serves(plan) {
		if app, err = p.start(key, plan, app); err != nil {
			return nil, nil, err
		}
	}
	app.users++
	return app, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		app.users, app.lastUsed = app.users-1, time.Now()
		if app.ctx.Err() == nil {
			app.timer.Reset(p.idle)
		}
	}, nil
}

func (a *App) serves(plan Plan) bool {
	return a.Head == plan.Head && a.settings == plan.Settings && (a.ctx.Err() == nil || a.Failure() != nil && time.Since(a.ended) < restAfterFailure)
}

// start needs the lock. The app that it replaces may be nil.
func (p *Pool) start(key Key, plan Plan, replaced *App) (*App, error) {
	if replaced != nil {
		replaced.Stop()
	}
	if err := p.makeRoom(); err != nil {
		return nil, err
	}
	a := &App{Head: plan.Head, settings: plan.Settings, listens: make(chan struct{}), gone: make(chan struct{})}
	a.ctx, a.stop = context.WithCancelCause(plan.Lifetime)
	if !plan.Go(func() { p.run(key, a, plan, replaced) }) {
		a.Stop()
		return nil, ErrAsleep
	}
	a.timer = time.AfterFunc(p.idle, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if a.users == 0 && time.Since(a.lastUsed) >= p.idle {
			a.Stop()
		}
	})
	p.apps[key] = a
	return a, nil
}

// makeRoom puts to sleep the app that has gone unused for longest, if the pool is full. It needs the lock.
func (p *Pool) makeRoom() error {
	var oldest *App
	awake := 0
	for _, a := range p.apps {
		if a.ctx.Err() != nil {
			continue
		}
		if awake++; a.users == 0 && (oldest == nil || a.lastUsed.Before(oldest.lastUsed)) {
			oldest = a
		}
	}
	switch {
	case awake < cap(p.slots):
	case oldest == nil:
		return fault.New(fault.Conflict, "the forge has its limit of %d previews awake, and each is in use", cap(p.slots)).
			Hint("close the tab of another and try again, or ask the forge's admin to raise --max-previews")
	default:
		oldest.Stop()
	}
	return nil
}

func (p *Pool) run(key Key, a *App, plan Plan, replaced *App) {
	if replaced != nil {
		<-replaced.gone // since they share a workspace
	}
	var err error
	select {
	case p.slots <- struct{}{}:
		err = plan.Serve(a.ctx, a)
		<-p.slots
	case <-a.ctx.Done():
	}
	forget := func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.apps[key] == a {
			delete(p.apps, key)
		}
	}
	p.mu.Lock()
	if a.ctx.Err() == nil {
		a.failure, a.ended = err, time.Now()
	}
	a.Stop()
	a.timer.Stop()
	close(a.gone)
	p.mu.Unlock()
	if a.failure == nil {
		forget()
	} else {
		time.AfterFunc(p.idle, forget)
	}
}

// Stop puts the app to sleep. It does not wait for that.
func (a *App) Stop() { a.stop(ErrAsleep) }

// Lifetime ends when the app stops serving.
func (a *App) Lifetime() context.Context { return a.ctx }

// Listens says that the app now takes requests, and how they get there.
func (a *App) Listens(transport http.RoundTripper) {
	a.transport = transport
	close(a.listens)
}

// Awake reports whether the app takes requests.
func (a *App) Awake() bool { return wait.Closed(a.listens) && a.ctx.Err() == nil }

// Failure is why the app has ended by itself, if it has.
func (a *App) Failure() error {
	if !wait.Closed(a.gone) {
		return nil
	}
	return a.failure
}

// Await returns the way to the app once that listens. The error of one that does not is its [App.Failure], or [ErrAsleep].
func (a *App) Await(ctx context.Context) (http.RoundTripper, error) {
	select {
	case <-a.listens:
	case <-a.gone:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if a.Awake() {
		return a.transport, nil
	}
	if <-a.gone; a.failure != nil {
		return nil, a.failure
	}
	return nil, ErrAsleep
}

// Write adds to the app's log.
func (a *App) Write(p []byte) (int, error) {
	a.logging.Lock()
	defer a.logging.Unlock()
	a.log = append(a.log, p...)
	a.log = a.log[max(len(a.log)-maxLog, 0):]
	return len(p), nil
}

// Log is the end of what the set-up hook and the app have printed.
func (a *App) Log() string {
	a.logging.Lock()
	defer a.logging.Unlock()
	return text.Tail(string(a.log), maxLog)
}
