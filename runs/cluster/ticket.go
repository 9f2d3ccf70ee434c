package cluster

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const maxNodeName, maxProblem = 200, 1000

// ticket is one task, from before it is submitted until the scheduler has forgotten it.
type ticket struct {
	cluster *Cluster
	id      string // of its task
	job     string // as in [Want]
	cache   string // empty for a task that only erases caches

	ctx     context.Context // ends when the job is over, or its worker is lost
	cancel  context.CancelCauseFunc
	arrived chan struct{} // closed once node and link are set, and the worker is ready
	node    Node
	link    *link

	submitted, redeemed, connected atomic.Bool
	whyLost                        atomic.Pointer[error]
	over                           chan struct{} // closed by the first of Close and lose, which ends the connection
	ending                         sync.Once
	released                       atomic.Pointer[time.Time]
}

// issue makes a ticket, and gives a task its ID and what its worker needs to dial the forge.
func (c *Cluster) issue(ctx context.Context, task *Task, want Want) (t *ticket, err error) {
	t = &ticket{cluster: c, id: c.taskPrefix() + refs.NewID(), job: want.Job, arrived: make(chan struct{}), over: make(chan struct{})}
	if want.Repo != "" {
		if t.cache, err = c.caches.nameOf(want.Repo); err != nil {
			return nil, err
		}
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return nil, err
	}
	task.ID, task.Env = t.id, map[string]string{
		forgeVariable: c.config.Forge, forgeKeyVariable: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(c.config.Key))),
		forgeIDVariable: c.caches.state.ID, ticketVariable: hex.EncodeToString(private.Seed()),
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil, errStopped
	}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	c.tickets[ssh.FingerprintSHA256(key)] = t
	return t, nil
}

func (c *Cluster) taskPrefix() string { return "bailey-" + c.caches.state.ID + "-" }

// lose ends the job's context before it returns, so that whoever then sees the connection fail knows why.
func (t *ticket) lose(why error) (first bool) {
	t.ending.Do(func() {
		first = true
		t.redeemed.Store(true)
		t.whyLost.Store(&why)
		t.cancel(t.cluster.config.Lost)
		close(t.over)
	})
	return first
}

// Close ends the connection in good order.
func (t *ticket) Close() error {
	t.ending.Do(func() {
		t.redeemed.Store(true)
		close(t.over)
	})
	return nil
}

func (t *ticket) release() {
	t.Close()
	t.cancel(nil)
	t.released.Store(new(time.Now()))
}

func (t *ticket) diskFull() {
	t.cluster.avoid(t.node)
	t.cluster.config.Log.Warn("a node's disk is full, so it drops its caches, and its job will start again", "node", t.node.Name)
}

// Connect implements [worker.Worker].
func (t *ticket) Connect() (io.ReadWriteCloser, error) {
	if t.connected.Swap(true) {
		return nil, errors.New("a worker on a node takes only one job")
	}
	return struct {
		io.ReadWriter
		io.Closer
	}{t.link, t}, nil
}

func (c *Cluster) ticketOf(fingerprint string) *ticket {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tickets[fingerprint]
}

// Expects reports whether a key is a ticket that has not been used.
func (c *Cluster) Expects(fingerprint string) bool {
	t := c.ticketOf(fingerprint)
	return t != nil && !t.redeemed.Load()
}

// Serve uses up a ticket, and returns when its job is over. ctx must end when the worker hangs up.
// hangUp must break the connection, and end reads and writes that wait. An error means that the ticket is refused.
func (c *Cluster) Serve(ctx context.Context, fingerprint string, in io.Reader, out io.Writer, hangUp func()) error {
	t := c.ticketOf(fingerprint)
	if t == nil || t.redeemed.Swap(true) {
		return errUsedTicket
	}
	var node atomic.Pointer[Node]
	node.Store(&Node{Name: "a node"})
	lose := func(why error) {
		n := *node.Load()
		if why = fmt.Errorf("the worker on %s: %w", n.Name, why); t.lose(why) {
			c.avoid(n)
			c.config.Log.Warn("lost a worker, and its job will start again", "task", t.id, "error", why)
		}
	}
	t.link = newLink(in, out, lose)
	defer t.link.stop()
	go func() {
		<-t.over
		hangUp()
	}()
	if err := c.greet(t, &node); err != nil {
		lose(err)
		return nil // whoever waits for the job is told
	}
	close(t.arrived)
	select {
	case <-t.over:
	case <-ctx.Done():
		lose(errHungUp)
	}
	return nil
}

var errUsedTicket = fault.New(fault.Denied, "the forge does not know this worker's ticket: it has been used, or its job is over or has gone to another worker").
	Hint("nothing needs doing; the forge starts a new worker for any job that is unfinished")

// greet checks a worker, and has it erase what it must no longer keep.
func (c *Cluster) greet(t *ticket, node *atomic.Pointer[Node]) error {
	var h hello
	if err := t.link.receive(&h); err != nil {
		return err
	}
	t.node = Node{ID: plain(h.NodeID, maxNodeName), Name: cmp.Or(plain(h.NodeName, maxNodeName), "a node")}
	node.Store(new(t.node))
	if h.Version != c.config.Version {
		err := fault.New(fault.Conflict, "it has version %s of bailey, and the forge has %s", plain(h.Version, maxNodeName), c.config.Version).
			Hint("install the forge's version on each node")
		c.caches.noteProblem(t.node, err)
		return err
	}
	w := welcome{Erase: c.caches.stale(h.Caches), Mounts: c.config.Mounts, Hide: c.config.Hide, CacheSize: c.config.CacheSize, Keep: c.config.Keep}
	if err := t.link.send(w); err != nil {
		return err
	}
	var r ready
	if err := t.link.receive(&r); err != nil {
		return err
	}
	if t.cache != "" {
		r.Caches = append(r.Caches, t.cache)
	}
	problem := r.Problem.Receive(maxProblem, func(said string) string { return text.Block(output.Cut(said, maxProblem)) })
	c.caches.noteCaches(t.node, r.Caches, problem)
	return problem
}

// plain makes a node's words fit to show.
func plain(words string, limit int) string { return text.Line(output.Cut(words, limit)) }
