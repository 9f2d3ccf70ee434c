package runs

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/gateway"
	"github.com/bailey-forge/bailey/runs/internal/inside"
	"github.com/bailey-forge/bailey/runs/internal/slots"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
	"github.com/bailey-forge/bailey/sandbox"
)

// DefaultSlots is how many runs and checks a forge executes at once.
const DefaultSlots = 8

const (
	// maxWarm is how many idle workspaces keep what they know of their files. The others read them again.
	maxWarm = 8
	// announceEvery spaces out the announcements of new output.
	announceEvery = 200 * time.Millisecond
)

var errInterrupted = fault.New(fault.Conflict, "the forge is stopping").Hint("runs go on when it is back; `run wait` then waits for one again")

// Config is what a forge gives its runs.
type Config struct {
	Executor            sandbox.Executor
	Hide                []string // host folders that no run may see
	Mounts              []string // toolchain folders that runs may read
	Limits              sandbox.Limits
	Slots               int
	AllowPrivateNetwork bool
	ModelTimeout        time.Duration // how long a provider may send nothing

	Log           *slog.Logger
	Announce      func() // called when a run changes in a way that no ledger records
	ParseDuration func(string) (time.Duration, error)
	// Writes names the operation of a command line, if it is one that changes something.
	Writes func(words []string) (operation string)
	// Provider says where the calls of a run with a model go at this moment.
	Provider func(context.Context, Run) (gateway.Provider, error)
}

// Runner is what the runs of all repositories share.
type Runner struct {
	config Config
	slots  *slots.Pool
	probed atomic.Bool

	begun      chan struct{}
	ctx        context.Context
	stop       context.CancelCauseFunc
	announcing atomic.Bool

	mu      sync.Mutex
	working sync.WaitGroup
	warm    []*workspace.Workspace // oldest first
}

// NewRunner executes nothing until [Runner.Begin].
func NewRunner(config Config) *Runner {
	defaults := sandbox.DefaultLimits()
	config.Limits.Time, config.Limits.Output = cmp.Or(config.Limits.Time, defaults.Time), cmp.Or(config.Limits.Output, defaults.Output)
	config.Limits.Disk = cmp.Or(config.Limits.Disk, defaults.Disk)
	r := &Runner{config: config, slots: slots.New(cmp.Or(config.Slots, DefaultSlots)), begun: make(chan struct{})}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	return r
}

// Begin lets runs execute. Call it once, when the forge can serve them.
func (r *Runner) Begin() { close(r.begun) }

// Stop ends every sandbox and records nothing, so the runs go on at the next start as after a crash.
func (r *Runner) Stop() {
	r.mu.Lock()
	r.stop(errInterrupted)
	r.mu.Unlock()
	r.working.Wait()
}

// Go does something that Stop waits for, unless Stop came first.
func (r *Runner) Go(work func(context.Context)) (started bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return false
	}
	r.working.Go(func() { work(r.ctx) })
	return true
}

func (r *Runner) acquire(ctx context.Context, actor string) (release func(), err error) {
	select {
	case <-r.begun:
		return r.slots.Acquire(ctx, actor)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// probe refuses where sandboxes do not work. It tries again each time, since the host may have been fixed.
func (r *Runner) probe(ctx context.Context) error {
	if r.probed.Load() {
		return nil
	}
	err := r.config.Executor.Probe(ctx)
	r.probed.Store(err == nil)
	return err
}

func (r *Runner) announce() {
	if r.announcing.CompareAndSwap(false, true) {
		time.AfterFunc(announceEvery, func() {
			r.announcing.Store(false)
			r.config.Announce()
		})
	}
}

func (r *Runner) takeWorkspace(path string) *workspace.Workspace {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.IndexFunc(r.warm, func(w *workspace.Workspace) bool { return w.Path == path })
	if at < 0 {
		return &workspace.Workspace{Path: path}
	}
	w := r.warm[at]
	r.warm = slices.Delete(r.warm, at, at+1)
	return w
}

func (r *Runner) keepWarm(w *workspace.Workspace) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warm = append(slices.Delete(r.warm, 0, max(len(r.warm)+1-maxWarm, 0)), w)
}

// Inside reports whether this process runs in the sandbox of a run.
func Inside() bool { return inside.Here() }

// Call has the forge serve a command line as the run that this process is [Inside]. stdin may be nil.
func Call(words []string, stdin io.Reader, stdout, stderr io.Writer) (exit int, err error) {
	return inside.Call(words, stdin, stdout, stderr)
}
