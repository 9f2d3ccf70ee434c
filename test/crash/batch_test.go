package crash

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// batchPolicy has a check that ends only with the bottom of the stack. So the entries ahead of that can land only in one batch with it.
const batchPolicy = "promotion: {checks: [{name: test, run: 'test -e bottom || sleep 1000'}]}\n"

// batchEntry is a Place, with a task of its own and two commits.
type batchEntry struct {
	name, target, strategy string
	commits, parents       int // that land it, and of each of those
}

// batchEntries are in the order in which they land: the first four together, and then the rest of the stack.
var batchEntries = []batchEntry{
	{"merged", "main", "merge", 1, 2}, {"squashed", "main", "squash", 1, 1}, {"rebased", "main", "rebase", 2, 1},
	{"bottom", "main", "squash", 1, 1}, {"middle", "bottom", "squash", 1, 1}, {"top", "middle", "squash", 1, 1},
}

const (
	beforeTheStack = 3
	inOneBatch     = 4
)

// TestFailureAtEachStepOfABatch fails each step from the promotion of a stack, behind three other Places, to the last landing.
func TestFailureAtEachStepOfABatch(t *testing.T) {
	t.Parallel()
	var b *runner
	b = newRunner(t, scenario{"batch", func(w world) change { return batch(w, b.control) }}, func(*exec.Cmd) {})
	c := b.next()
	steps, _, _ := b.try(c, "none")
	if !c.present() {
		t.Fatal("the batch does not land by itself")
	}
	// The batch is in the ledger, and no branch's file says so yet. Then the stack has lost its bottom, and is half rebased.
	for _, step := range []string{"rename ./refs/heads/main #1", "rename ./refs/heads/middle #1"} {
		if !b.fail("crash", step) {
			t.Errorf("%q was not reached", step)
		}
	}
	failEach(t, len(scenarios), steps, b.fail)
}

func batch(w world, failpoints control) change {
	c := w.Seed(w.repo, rig.Files{"README.md": "A demo.\n"})
	for _, e := range batchEntries {
		task := rig.JSON[listed](w.Admin, "task", "open", w.repo, "Add "+e.name).ID
		c.Git("switch", "--create", e.name, e.target).OK()
		c.Commit("Begin "+e.name, rig.Files{e.name: "begun\n"})
		c.Commit("Finish "+e.name, rig.Files{e.name: "finished\n"})
		c.Git("push", "-o", "task="+task, "-o", "target="+e.target, "origin", e.name).OK()
	}
	c.Git("switch", "main").OK()
	before := c.Commit("Move the trunk, so that git must merge", rig.Files{".bailey/policy.yaml": batchPolicy})
	c.Git("push", "origin", "main").OK()
	promote := func(e batchEntry) rig.Result {
		return w.Admin.Run("place", "promote", w.repo, e.name, "--strategy", e.strategy, "--no-wait")
	}
	for _, e := range batchEntries[:beforeTheStack] {
		promote(e).OK()
	}
	rig.Eventually(w.T, "the stack's first checks pass", func() bool {
		return len(w.list("place", "list", w.repo, "--checks", "passed")) == len(batchEntries)-beforeTheStack
	})
	top := batchEntries[len(batchEntries)-1]
	drained := func() bool { return strings.TrimSpace(w.Admin.Run("queue", "list", w.repo, "--json").Stdout) == "[]" }
	return change{
		background: true,
		attempt: func() bool {
			if promote(top).Status != 0 {
				return false
			}
			rig.Eventually(w.T, "the queue is empty, or a step has failed", func() bool {
				_, err := os.Stat(failpoints.path("fired"))
				return err == nil || drained()
			})
			return true
		},
		present: func() bool {
			if p := rig.JSON[api.Place](w.Admin, "place", "show", w.repo, top.name); p.State == "open" && !p.Queued {
				if queued := rig.JSON[[]api.QueueEntry](w.Admin, "queue", "list", w.repo); len(queued) != beforeTheStack {
					w.Fatalf("the top of the stack is not queued, and the queue is %+v", queued)
				}
				return false
			}
			rig.Eventually(w.T, "the queue is empty", drained)
			wantLandedOnce(w, c, before)
			return true
		},
	}
}

// wantLandedOnce compares the trunk's history since before with each Place's record, task and events.
func wantLandedOnce(w world, c *rig.Clone, before string) {
	w.Helper()
	c.Git("fetch", "--prune", "origin").OK()
	if branches := c.Git("ls-remote", "--heads", "origin").OK(); strings.Contains(branches, "\n") {
		w.Fatalf("more than the trunk is left:\n%s", branches)
	}
	history := strings.Split(c.Git("log", "--first-parent", "--reverse", "--format=%H %(trailers:key=Bailey-Place-Id,valueonly,separator=%x2C) %P", before+"..origin/main").OK(), "\n")
	all := rig.JSON[[]api.Place](w.Admin, "place", "list", w.repo, "--state", "all")
	tasks := rig.JSON[[]api.Task](w.Admin, "task", "list", w.repo, "--state", "closed")
	events := rig.JSON[[]api.Event](w.Admin, "events", w.repo, "--after", "0", "--kind", "place-promoted,place-left-queue,place-discarded,task-closed")
	if n := len(batchEntries); len(all) != n || len(tasks) != n || len(events) != 2*n {
		w.Fatalf("want %d Places, each with a closed task and two events; got %+v, %+v and %+v", n, all, tasks, events)
	}
	var entries []int // of the ledger
	for _, e := range batchEntries {
		p := all[slices.IndexFunc(all, func(p api.Place) bool { return p.Name == e.name })]
		var commit string
		for range e.commits {
			if len(history) == 0 {
				w.Fatalf("the trunk ends before %s has landed", e.name)
			}
			fields := strings.Fields(history[0])
			if fields[1] != p.ID || len(fields[2:]) != e.parents {
				w.Fatalf("where the %s of %s (%s) belongs, the trunk has %q", e.strategy, e.name, p.ID, history)
			}
			commit, history = fields[0], history[1:]
		}
		if content := c.Git("show", "origin/main:"+e.name).OK(); p.State != "promoted" || p.Queued || p.Commit != commit || content != "finished" {
			w.Fatalf("%s landed as %s with %q, and its record is %+v", e.name, commit, content, p)
		}
		if !slices.ContainsFunc(tasks, func(task api.Task) bool { return task.ID == p.Task && task.Place == p.ID }) {
			w.Fatalf("%s did not close its task %s: %+v", e.name, p.Task, tasks)
		}
		promoted := slices.IndexFunc(events, func(e api.Event) bool { return e.Kind == "place-promoted" && e.PlaceID == p.ID && e.Commit == commit })
		closed := slices.IndexFunc(events, func(e api.Event) bool { return e.Kind == "task-closed" && e.Task == p.Task })
		if promoted < 0 || closed < 0 || events[promoted].Seq != events[closed].Seq {
			w.Fatalf("no one ledger entry promotes %s as %s and closes its task: %+v", e.name, commit, events)
		}
		entries = append(entries, events[promoted].Seq)
	}
	if len(history) > 0 || entries[0] != entries[inOneBatch-1] || !slices.IsSorted(entries) {
		w.Fatalf("the Places landed in the ledger entries %v, and the trunk goes on with %q", entries, history)
	}
}
