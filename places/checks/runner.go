package checks

import (
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
)

const (
	// defaultSlots is what [Runner.Slots] says when nothing bounds the checks.
	defaultSlots = 8
	// maxMerges bounds the merges that are made at once for Places that are not queued.
	maxMerges = 2
	// announceEvery spaces out the announcements of new states and output.
	announceEvery = 100 * time.Millisecond
)

// Config is what a [Runner] needs.
type Config struct {
	Places   *places.Store
	Forge    refs.Signer // signs results, and the merges that are checked
	Checker  Checker     // nil on a forge with no sandbox
	Images   Images      // nil only with no Checker
	Slots    Slots       // nil sets no bound
	Announce func()      // called when a check starts, prints or ends, which no ledger entry records
	Log      *slog.Logger
}

// Runner runs the checks of one repository, and knows how each stands. It is safe for concurrent use.
type Runner struct {
	config       Config
	store        *places.Store
	logs         logDir
	watcher      *watcher
	wake         tail.Signal
	merging      chan struct{}
	working      sync.WaitGroup
	announcing   atomic.Bool
	resting      atomic.Bool // after a registry's outage
	reconsider   atomic.Bool
	doubtsImages atomic.Bool // the registries are to be asked
	publishing   sync.Mutex  // held while the refs of outside checks change; taken before mu

	mu         sync.Mutex
	changed    chan struct{}         // nil while nobody waits
	asked      []*job                // that have yet to start
	jobs       map[string]*job       // the newest of each Place, by its ID
	examined   int                   // the ledger's entry up to which every job that was due has started
	attempts   map[string][]*attempt // by the ID of each of their Places
	executions map[resultID]*execution
	requested  []*task // whose commit is published for a reporter, oldest first
	recent     recentResults
	images     []places.Image // what the policy's images last stood for; nil if that is not known
	doubted    time.Time      // when doubtsImages was last set
}

// NewRunner returns a Runner that takes no work of its own until [Runner.Start].
func NewRunner(config Config) *Runner {
	return &Runner{config: config, store: config.Places, logs: logDir(config.Places.Repo.PrivateDir("check-logs")), wake: tail.NewSignal(),
		watcher: &watcher{store: config.Places, watches: map[*watch]bool{}},
		merging: make(chan struct{}, maxMerges), jobs: map[string]*job{}, attempts: map[string][]*attempt{}, executions: map[resultID]*execution{}}
}

// Slots is how many checks can execute at once.
func (r *Runner) Slots() int {
	if r.config.Slots == nil {
		return defaultSlots
	}
	return r.config.Slots.CheckSlots()
}

// Forget drops the output of checks that is kept in memory and in logs, which a purge cannot rewrite.
func (r *Runner) Forget() error {
	r.locked(func() { r.recent = nil })
	return os.RemoveAll(string(r.logs))
}

func (r *Runner) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// update makes a change that others may be waiting for.
func (r *Runner) update(do func()) {
	r.locked(do)
	r.announce()
}

// changes is closed when a check next starts, prints or ends.
func (r *Runner) changes() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.changed
}

func (r *Runner) announce() {
	r.locked(r.wakeWaiters)
	if r.announcing.CompareAndSwap(false, true) {
		time.AfterFunc(announceEvery, func() {
			r.announcing.Store(false)
			r.config.Announce()
		})
	}
}

// wakeWaiters needs the lock.
func (r *Runner) wakeWaiters() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}
