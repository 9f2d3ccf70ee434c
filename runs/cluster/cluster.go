// Package cluster sends jobs to workers on other machines. It places none itself: a [Launcher] asks a scheduler to.
//
// For each job the forge makes a ticket, which is an SSH key that it accepts once, and submits a task that executes
// `bailey worker` with it. The worker dials the forge, and that one connection carries the whole job, as package worker
// describes. When it breaks, the job is lost and starts again with a new ticket. So a worker that was replaced has no way back in.
//
// [Cluster] is the forge's side, and [Work] is the node's.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/wait"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs/tail"
	"github.com/bailey-forge/bailey/runs/internal/worker"
)

// What a zero field of [Settings] stands for.
const (
	DefaultCPU       = 1000
	DefaultCacheSize = 50 << 30
)

const (
	longestRetry  = 15 * time.Second
	avoidTime     = time.Minute // for which a node that has failed a job comes last
	maxRemembered = 10_000      // Places whose last node is known, and jobs that have lost a worker
)

// Settings are what a forge is told of its cluster, and knows of itself.
type Settings struct {
	Launcher  Launcher
	Address   string        // of the scheduler, for `bailey doctor`
	CPU       int           // in MHz, that each job asks for
	CacheSize int64         // bounds the caches of each node
	Keep      time.Duration // how long they may go unused
	Version   string        // which workers must have too
	Forge     string        // the SSH address that they dial
	Key       ssh.PublicKey // and its host key
}

// Config is Settings, with what the runner adds.
type Config struct {
	Settings
	Dir    string // has a folder for each repository
	Memory int64  // that each job asks for
	Mounts []string
	Hide   []string // the forge's own folders, since a node may be on its machine
	Log    *slog.Logger

	Lost     error          // is the cause with which a job's context ends when its worker is lost
	Resize   func(room int) // hears how many jobs the nodes have room for
	InLine   func() int     // counts the jobs that wait for their turn, and so have not come here yet
	Announce func()         // is called when [Cluster.WhyWaiting] changes
}

// Cluster is a forge's workers on other machines. It is safe for concurrent use.
type Cluster struct {
	config    Config
	size      Size
	caches    *caches
	recovered chan struct{} // closed once the tasks of an earlier process are gone
	wake      tail.Signal

	mu       sync.Mutex
	stopped  bool
	tickets  map[string]*ticket // by the key's fingerprint
	unplaced int
	avoided  map[string]avoidance // by the node's ID
	lastNode map[string]string
	losses   map[string]losses // by [Want.Job]
	why      [reasons]string
}

type avoidance struct {
	name  string
	until time.Time
}

// The reasons for which jobs wait.
const (
	cannotAsk   = iota // the scheduler does not answer
	cannotStart        // it refuses tasks, or their workers fail
	noRoom
	reasons
)

// New asks nothing of the scheduler. Call [Cluster.Watch] next.
func New(config Config) (*Cluster, error) {
	config.CacheSize = cmp.Or(config.CacheSize, DefaultCacheSize)
	c := &Cluster{
		config: config, size: Size{CPU: cmp.Or(config.CPU, DefaultCPU), Memory: config.Memory}, recovered: make(chan struct{}), wake: tail.NewSignal(),
		tickets: map[string]*ticket{}, avoided: map[string]avoidance{}, lastNode: map[string]string{}, losses: map[string]losses{},
	}
	var err error
	c.caches, err = openCaches(config, c.size)
	return c, err
}

// Want describes a job. Those of one Place go to the same node if it has room, since their caches are there.
type Want struct {
	Repo  string // its folder in [Config.Dir]
	Place string // an ID, or empty for a check
	Node  string // where it was before the forge last started, if that is known
	// Job stays the same when it starts again without having got any further. It is empty for one that only a user starts again.
	Job string
}

func (w Want) key() string { return w.Repo + "/" + w.Place }

// Place waits until a node has a worker for a job, however long the cluster is full, away or broken.
// held carries the [worker.Placement], and ends with [Config.Lost] when the worker is lost. Call release once.
// If the job has crashed too many workers, its placement says so when it is opened.
func (c *Cluster) Place(ctx context.Context, want Want) (held context.Context, release func(), err error) {
	c.countUnplaced(1)
	defer c.countUnplaced(-1)
	select {
	case <-c.recovered:
	case <-ctx.Done():
	}
	if err := c.rest(ctx, want.Job); err != nil {
		return givenUp(ctx, err), func() {}, nil
	}
	for failures := 1; ctx.Err() == nil; failures++ {
		t, err := c.launch(ctx, c.taskFor(want), want)
		if err == nil {
			c.explain(cannotStart, "")
			c.remember(want, t.node.Name)
			return worker.Placed(t.ctx, worker.Placement{Worker: t, Node: t.node.Name, Cache: t.cache, DiskFull: t.diskFull}), func() {
				c.noteOutcome(want.Job, t.whyLost.Load() != nil)
				t.release()
			}, nil
		}
		if ctx.Err() == nil && !errors.Is(err, errStopped) {
			c.explain(cannotStart, err.Error())
		}
		pause(ctx, failures)
	}
	return nil, nil, context.Cause(ctx)
}

var errStopped = fault.New(fault.Conflict, "the forge is stopping")

// launch makes one try.
func (c *Cluster) launch(ctx context.Context, task Task, want Want) (*ticket, error) {
	t, err := c.issue(ctx, &task, want)
	if err != nil {
		return nil, err
	}
	if err = c.config.Launcher.Start(t.ctx, task); err == nil {
		t.submitted.Store(true)
		select {
		case <-t.arrived:
			return t, nil
		case <-t.ctx.Done():
		}
	}
	t.release()
	if why := t.whyLost.Load(); why != nil {
		return nil, *why
	}
	return nil, cmp.Or(err, context.Cause(ctx))
}

func (c *Cluster) taskFor(want Want) Task {
	c.mu.Lock()
	defer c.mu.Unlock()
	task := Task{Size: c.size, Prefer: cmp.Or(c.lastNode[want.key()], want.Node)}
	maps.DeleteFunc(c.avoided, func(_ string, a avoidance) bool { return time.Now().After(a.until) })
	for id, a := range c.avoided {
		if task.Avoid = append(task.Avoid, id); a.name == task.Prefer {
			task.Prefer = ""
		}
	}
	return task
}

func (c *Cluster) remember(want Want, node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.lastNode) >= maxRemembered {
		clear(c.lastNode)
	}
	c.lastNode[want.key()] = node
}

func (c *Cluster) avoid(node Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if node.ID != "" {
		c.avoided[node.ID] = avoidance{node.Name, time.Now().Add(avoidTime)}
	}
}

func (c *Cluster) countUnplaced(change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unplaced += change; change > 0 && c.unplaced == 1 && len(c.tickets) == 0 {
		c.wake.Send()
	} else if c.unplaced == 0 {
		c.why[cannotStart] = "" // it would be out of date for the next job
	}
}

// Unplaced counts the jobs whose turn has come, and that have no worker yet.
func (c *Cluster) Unplaced() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unplaced
}

// Placed counts the jobs that have a worker.
func (c *Cluster) Placed() (n int) {
	for _, t := range c.allTickets() {
		if wait.Closed(t.arrived) && !wait.Closed(t.over) {
			n++
		}
	}
	return n
}

// WhyWaiting says what keeps jobs from being placed, if anything does.
func (c *Cluster) WhyWaiting() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.why[cannotAsk] != "" { // and so the others are out of date
		return c.why[cannotAsk]
	}
	return strings.Join(slices.DeleteFunc([]string{c.why[noRoom], c.why[cannotStart]}, func(why string) bool { return why == "" }), "\n")
}

func (c *Cluster) explain(reason int, why string) {
	why = jailer.Mask(why)
	c.mu.Lock()
	changed := c.why[reason] != why
	c.why[reason] = why
	c.mu.Unlock()
	if !changed {
		return
	}
	if why != "" && reason != noRoom {
		c.config.Log.Warn("runs and checks wait for the cluster", "reason", why)
	}
	c.config.Announce()
}
