package runs

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/internal/netguard"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/runs/internal/image"
	"github.com/bailey-forge/bailey/runs/internal/pass"
	"github.com/bailey-forge/bailey/runs/internal/preview"
	"github.com/bailey-forge/bailey/runs/internal/slots"
	"github.com/bailey-forge/bailey/runs/internal/worker"
	"github.com/bailey-forge/bailey/sandbox"
)

// What a zero field of a [Config] stands for.
const (
	DefaultSlots        = 8
	DefaultModelTimeout = 10 * time.Minute // as long as the providers' SDKs wait
)

// announceEvery spaces out the announcements of new output.
const announceEvery = 200 * time.Millisecond

// Config is what a forge gives its runs.
type Config struct {
	Dir                 string                     // for workspaces and caches, all of which can be deleted while the forge is stopped
	Objects             func(repoID string) string // a repository's objects folder
	Worker              worker.Worker              // this machine, if nil
	Executor            sandbox.Executor
	Hide                []string // host folders that no run may see
	Mounts              []string // toolchain folders that runs may read
	Limits              sandbox.Limits
	Slots               int // how many runs and checks execute at once
	AllowPrivateNetwork bool
	ModelTimeout        time.Duration // how long a provider may send nothing
	Previews            int           // how many are awake at once
	PreviewIdle         time.Duration // how long one may go unused

	Log           *slog.Logger
	Announce      func() // called when a run changes in a way that no ledger records
	ParseDuration func(string) (time.Duration, error)
	// Writes names the operation of a command line, if it is one that changes something.
	Writes func(words []string) (operation string)
	// Provider says where the calls of a run with a model go at this moment.
	Provider func(context.Context, Run) (Provider, error)
}

// Runner is what the runs of all repositories share.
type Runner struct {
	config        Config
	host          *worker.Host
	registries    *http.Transport
	slots         *slots.Pool
	cluster       *cluster.Cluster // nil if jobs execute on this machine
	previews      *preview.Pool
	probed        atomic.Bool
	tokenCommands sync.Map // a kind and a command line, to the *gateway.Command that all its runs share

	begun      chan struct{}
	ctx        context.Context
	stop       context.CancelCauseFunc
	announcing atomic.Bool

	mu      sync.Mutex
	working sync.WaitGroup
}

// NewRunner executes nothing until [Runner.Begin].
func NewRunner(config Config) *Runner {
	defaults := sandbox.DefaultLimits()
	config.Limits.Time, config.Limits.Output = cmp.Or(config.Limits.Time, defaults.Time), cmp.Or(config.Limits.Output, defaults.Output)
	config.Limits.Disk = cmp.Or(config.Limits.Disk, defaults.Disk)
	r := &Runner{config: config, slots: slots.New(cmp.Or(config.Slots, DefaultSlots)), begun: make(chan struct{})}
	r.host = &worker.Host{Executor: config.Executor, Dir: config.Dir, Objects: config.Objects, Hide: config.Hide, Mounts: config.Mounts, Log: config.Log}
	r.previews = preview.NewPool(cmp.Or(config.Previews, DefaultPreviews), cmp.Or(config.PreviewIdle, DefaultPreviewIdle))
	r.registries = image.NewTransport(netguard.Dialer(config.AllowPrivateNetwork))
	if config.Worker == nil {
		r.config.Worker = r.host
	}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	return r
}

// Begin lets runs execute. Call it once, when the forge can serve them.
func (r *Runner) Begin() {
	if r.cluster != nil {
		r.Go(r.cluster.Watch)
	}
	close(r.begun)
}

// Stop ends every sandbox and records nothing, so the runs go on at the next start as after a crash.
func (r *Runner) Stop() {
	r.mu.Lock()
	r.stop(pass.ErrInterrupted)
	r.mu.Unlock()
	r.working.Wait()
	r.registries.CloseIdleConnections()
}

// ExpireImages removes this machine's copies of the images that no job has used since then.
func (r *Runner) ExpireImages(since time.Time) { r.host.ExpireImages(since) }

// Lifetime ends when the runs are stopped, with the reason to give to whoever was waiting.
func (r *Runner) Lifetime() context.Context { return r.ctx }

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

// acquire waits for a slot, and on a cluster for a worker too. Open the job with held, which ends if that worker is lost.
func (r *Runner) acquire(ctx context.Context, kind slots.Kind, actor string, want cluster.Want) (held context.Context, release func(), err error) {
	select {
	case <-r.begun:
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	slot, leave, err := r.slots.Acquire(ctx, kind, actor)
	if err != nil || r.cluster == nil {
		return slot, leave, err
	}
	held, dismiss, err := r.cluster.Place(slot, want)
	if err != nil {
		if leave(); ctx.Err() == nil { // its slot was taken back before it had a worker
			return r.acquire(ctx, kind, actor, want)
		}
		return nil, nil, err
	}
	return held, func() {
		dismiss()
		leave()
	}, nil
}

// probe refuses where sandboxes do not work. It tries again each time, since the host may have been fixed.
func (r *Runner) probe(ctx context.Context) error {
	if r.probed.Load() || r.cluster != nil { // each worker probes its own node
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
