package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/wait"
	"github.com/bailey-forge/bailey/jailer"
)

const (
	busyPoll, calmPoll = time.Second, 10 * time.Second
	// tidyTime is what a worker gets after its job, to trim its node's caches.
	tidyTime = time.Minute
	stopTime = 5 * time.Second // for removing the tasks of a forge that stops
)

// eraserSize is what a task asks for that only erases caches.
var eraserSize = Size{CPU: 20, Memory: 128 << 20}

// watcher keeps the scheduler's tasks equal to the tickets. It makes a few requests each second however many jobs there are, and none while there are none.
type watcher struct {
	*Cluster
	erasing sync.Map // of the IDs of nodes
	erasers sync.WaitGroup
}

// Watch returns when ctx has ended, every worker has been cut off, and their tasks are removed.
func (c *Cluster) Watch(ctx context.Context) {
	w, recovered := &watcher{Cluster: c}, sync.OnceFunc(func() { close(c.recovered) })
	for ctx.Err() == nil {
		err := w.reconcile(ctx)
		if err == nil {
			recovered()
			err = w.surveyNodes(ctx)
		}
		var next <-chan time.Time
		if err == nil {
			c.explain(cannotAsk, "")
		} else if ctx.Err() == nil {
			c.explain(cannotAsk, err.Error())
		}
		if c.Unplaced()+len(c.allTickets()) > 0 {
			next = time.After(busyPoll)
		} else if err != nil || c.caches.mayBeStale.Load() {
			next = time.After(calmPoll)
		}
		select {
		case <-next:
		case <-c.wake:
		case <-ctx.Done():
		}
	}
	w.stop(ctx)
}

func (c *Cluster) allTickets() map[string]*ticket {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.tickets)
}

func (c *Cluster) forget(fingerprint string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.tickets, fingerprint)
}

// reconcile tells the jobs whose tasks have ended, and removes the tasks that no job needs, such as those from before a crash.
func (w *watcher) reconcile(ctx context.Context) error {
	submitted := map[*ticket]bool{} // before the list is made, which must then have them
	for fingerprint, t := range w.allTickets() {
		submitted[t] = t.submitted.Load()
		if released := t.released.Load(); released != nil && time.Since(*released) > tidyTime {
			w.forget(fingerprint)
		}
	}
	tasks, err := w.config.Launcher.List(ctx, w.taskPrefix())
	if err != nil {
		return err
	}
	for fingerprint, t := range w.allTickets() {
		state, listed := tasks[t.id]
		ended := state != Live || (!listed && submitted[t])
		released := t.released.Load()
		switch {
		case released == nil && ended:
			w.noteEnd(ctx, t)
		case released == nil:
		case ended || (listed && !wait.Closed(t.arrived)):
			if state == Crashed && wait.Closed(t.arrived) && t.whyLost.Load() != nil {
				w.noteCrash(t.job, w.explainCrash(ctx, t))
			}
			w.forget(fingerprint)
			continue
		}
		delete(tasks, t.id)
	}
	for id := range tasks {
		if err := w.config.Launcher.Remove(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) noteEnd(ctx context.Context, t *ticket) {
	if wait.Closed(t.over) {
		return
	}
	node, why := w.config.Launcher.WhyEnded(ctx, t.id)
	err := errors.New(plain(why, maxProblem))
	if node.ID != "" {
		w.avoid(node)
		if !wait.Closed(t.arrived) { // first, so that doctor knows whatever a run says
			w.caches.noteProblem(node, err)
		}
		err = fmt.Errorf("the worker on %s: %w", node.Name, err)
	}
	if t.lose(err) && wait.Closed(t.arrived) {
		w.config.Log.Warn("lost a worker, and its job will start again", "task", t.id, "error", err)
	}
}

// explainCrash asks how a worker has ended, since its job saw only that the connection broke.
func (w *watcher) explainCrash(ctx context.Context, t *ticket) error {
	_, why := w.config.Launcher.WhyEnded(ctx, t.id)
	err := fmt.Errorf("on %s: %s", t.node.Name, jailer.Mask(plain(why, maxProblem)))
	w.config.Log.Warn("a worker has crashed", "task", t.id, "error", err)
	if w.Unplaced() > 0 {
		w.explain(cannotStart, "a worker has crashed "+err.Error())
	}
	return err
}

// FitHint is the next step when a job fits no node.
const FitHint = "an admin can add a node that has the raw_exec driver enabled, or serve with less of --run-cpu and --run-memory"

// surveyNodes learns how much room there is and why jobs wait, and has nodes erase what a purge has outdated.
func (w *watcher) surveyNodes(ctx context.Context) error {
	nodes, err := w.config.Launcher.Nodes(ctx, w.size)
	if err != nil {
		return err
	}
	room := 0
	for _, node := range nodes {
		room += node.Room
	}
	w.config.Resize(room)
	for _, node := range w.caches.withStale(nodes) {
		if _, begun := w.erasing.LoadOrStore(node.ID, true); !begun {
			w.erasers.Go(func() { w.erase(ctx, node) })
		}
	}
	var why string
	if w.Unplaced()+w.config.InLine() > 0 {
		if why, err = w.config.Launcher.WhyWaiting(ctx, Task{ID: w.taskPrefix() + "plan", Size: w.size}); why != "" && room == 0 {
			why = fault.New(fault.Limit, "it fits no node of the cluster, even an idle one: %s", why).Hint(FitHint).Error()
		} else if why != "" {
			why = "it waits for room in the cluster: " + why
		}
	}
	w.explain(noRoom, why)
	return err
}

// erase sends a node a worker with no job, since greeting one does all that is needed.
func (w *watcher) erase(ctx context.Context, node Node) {
	defer w.erasing.Delete(node.ID)
	waiting, cancel := context.WithTimeout(ctx, time.Minute) // the node may be full, or may have gone
	defer cancel()
	t, err := w.launch(waiting, Task{Size: eraserSize, Only: node.ID}, Want{})
	if err == nil {
		t.release()
	} else if ctx.Err() == nil {
		w.config.Log.Warn("a node still has outdated caches", "node", node.Name, "error", err)
	}
	if w.caches.hasStale(node.ID) { // as while a job uses them
		_ = wait.Sleep(ctx, calmPoll)
	}
}

func (w *watcher) stop(ctx context.Context) {
	w.mu.Lock()
	tickets := w.tickets
	w.stopped, w.tickets = true, nil
	w.mu.Unlock()
	for _, t := range tickets {
		t.lose(errStopped)
	}
	w.erasers.Wait()
	if len(tickets) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	if err := w.reconcile(ctx); err != nil {
		w.config.Log.Warn("the cluster keeps some of the forge's jobs until its next start", "error", err)
	}
}
