package runs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/gateway"
	"github.com/bailey-forge/bailey/runs/internal/inside"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

// pass is one execution of a run's command, from the top.
type pass struct {
	*job    // nil until it has begun
	a       *active
	run     Run // as it began
	session Session
	signer  refs.Signer
	log     *transcript

	site    site // zero until it is ready
	resume  hook
	stop    context.CancelCauseFunc
	started chan struct{} // closed once process is set
	process sandbox.Process
	result  *sandbox.Result

	provider gateway.Provider // as the pass began
	gateway  *gateway.Gateway // nil without a model
	agent    *agentPass       // nil without a harness

	// The files and the cursor belong to whichever step holds the turn.
	turn   chan struct{}
	cursor cursor

	// Guarded by the run's lock.
	journal      *journal
	occurrences  map[StepKey]int
	doing        StepKey
	advanced     bool // it has executed a step, and so is past its replay
	began, ended time.Time
}

// cursor is what the latest step of a pass left, whether executed or replayed.
type cursor struct {
	workspace.State
	commit, head object.ID
	staged       []string
}

func newPass(a *active, run Run) *pass {
	return &pass{a: a, run: run, signer: a.book.repo.Git.Forge(), started: make(chan struct{}), turn: make(chan struct{}, 1), occurrences: map[StepKey]int{}}
}

func (p *pass) close() {
	if p.job != nil {
		p.objects.Close()
		p.log.spool.Close()
	}
	if p.site.Workspace != nil {
		p.runner.keepWarm(p.site.Workspace)
	}
}

// execute returns nil if the command has exited, or else why it has not.
func (p *pass) execute(ctx context.Context) error {
	woken, err := p.begin(ctx)
	if err != nil || p.run.ExitCode != nil { // it exited before a crash, and only its result is left to deliver
		return err
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	if err := p.prepareSite(ctx, woken); err != nil {
		return err
	}
	ctx, p.stop = context.WithCancelCause(ctx)
	defer p.stop(nil)
	spec := p.sandbox(ctx)
	p.setTime(&p.began)
	defer p.setTime(&p.ended)
	p.process, err = p.runner.config.Executor.Start(ctx, spec)
	close(p.started)
	if err != nil {
		if fault.KindOf(err) == fault.NotFound {
			p.result = &sandbox.Result{ExitCode: 127} // as in a shell
		}
		return err
	}
	result, err := p.process.Wait()
	if err == nil {
		p.result = &result
	}
	return err
}

func (p *pass) setTime(t *time.Time) {
	p.a.mu.Lock()
	defer p.a.mu.Unlock()
	*t = time.Now()
}

// begin reads what the pass replays, and shows the run as running.
func (p *pass) begin(ctx context.Context) (woken bool, err error) {
	a, b := p.a, p.a.book
	caller, err := b.repo.Standing(ctx, p.run)
	if err != nil {
		return false, err
	}
	p.signer = caller.Signer
	a.mu.Lock()
	defer a.mu.Unlock()
	p.run = a.last.Run
	if p.journal, err = readJournal(b.repo.Git, a.last.ID, 0); err != nil {
		return false, err
	}
	if p.run.ExitCode == nil {
		place, err := b.openPlace(p.run)
		if err != nil {
			return false, err
		}
		if len(p.journal.steps) == 0 { // nothing ties it to the head that the Place had when it was queued
			p.run.Base = place.Head
		}
	}
	p.run.Started = cmp.Or(p.run.Started, time.Now().UTC())
	if p.log, err = b.newTranscript(a.last, a.notify); err != nil {
		return false, err
	}
	if p.job, err = b.newJob(b.repo.Git.Snapshot(), b.repo.Git.NewQuarantine(), p.log); err != nil {
		return false, err
	}
	a.pass = p
	a.notify()
	return a.woken && !a.last.Run.Started.IsZero() || len(p.journal.steps) > 0, nil
}

func (p *pass) prepareSite(ctx context.Context, woken bool) error {
	base, err := object.TreeOf(p.objects, p.run.Base)
	if err != nil {
		return err
	}
	p.cursor = cursor{State: workspace.State{Files: base}, commit: p.run.Base, head: p.run.Base}
	if !p.run.From.IsZero() {
		from, err := ReadRecord(p.objects, p.run.From)
		if err != nil {
			return err
		}
		p.cursor = cursor{State: workspace.State{Files: from.Files, Folders: from.Step.Folders}, commit: from.ID, head: from.Head}
	}
	c := checkout{State: p.cursor.State, head: p.cursor.head, branch: p.run.Place, user: p.run.Actor.Name}
	if c.setup, err = p.setupOf(base, base); err == nil && woken {
		p.resume, err = readHook(p.objects, base, resumeHook)
	}
	if err != nil {
		return err
	}
	s := newSite(p.path(placesDir, p.run.PlaceID))
	s.Workspace = p.runner.takeWorkspace(s.Path)
	if err = p.prepare(ctx, s, c); err == nil {
		p.site = s
	}
	return err
}

// sandbox describes where the command runs, with all that it may reach.
func (p *pass) sandbox(ctx context.Context) sandbox.Spec {
	spec := p.spec(p.site, p.run.Command...)
	p.addModel(&spec)
	if p.resume.command != nil { // in the command's own sandbox, so that what it starts lives on
		spec.Command = append([]string{"sh", "-c", "bailey " + inside.Resume + ` && exec "$@"`, "bailey"}, spec.Command...)
	}
	spec.Env = append(spec.Env, "BAILEY_PLACE="+p.run.Place, "BAILEY_RUN="+p.run.ID)
	spec.Socket = p.listen(ctx)
	spec.Limits.Time = max(p.run.Timeout-p.run.Usage.Awake, time.Millisecond)
	return spec
}

// describe adds to a locked run what the pass has done to it.
func (p *pass) describe(run *Run) {
	run.State, run.Base, run.Started, run.WakesAt, run.WaitingFor = Running, p.run.Base, p.run.Started, time.Time{}, ""
	if !p.began.IsZero() {
		run.Usage.Awake = p.run.Usage.Awake + cmp.Or(p.ended, time.Now()).Sub(p.began)
	}
	if p.gateway != nil {
		run.Usage.Tokens = p.gateway.Spent()
	}
	run.Visits = addVisits(p.run.Visits, p.proxy.Visits())
}

func addVisits(earlier, later []egress.Visit) []egress.Visit {
	all := slices.Clone(earlier)
	for _, visit := range later {
		visit.Host = jailer.Mask(visit.Host)
		same := func(v egress.Visit) bool { return v.Host == visit.Host && v.Outcome == visit.Outcome }
		listed := slices.DeleteFunc(slices.Clone(all), func(v egress.Visit) bool { return v.Outcome != visit.Outcome })
		if len(listed) >= egress.MaxHosts && !slices.ContainsFunc(listed, same) {
			visit.Host = egress.OtherHosts
		}
		if at := slices.IndexFunc(all, same); at >= 0 {
			all[at].Count += visit.Count
		} else {
			all = append(all, visit)
		}
	}
	return all
}

// record writes the next record, with the log so far. fill may add to it, with objects of its own.
// The files stay as they were if c is nil.
func (p *pass) record(ctx context.Context, kind string, c *capture, fill func(*Record, *refs.Quarantine) error) (Record, error) {
	a := p.a
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.next(kind, p.run.Actor)
	if c == nil {
		c = &capture{State: workspace.State{Files: r.Files}, head: r.Head, objects: a.book.repo.Git.NewQuarantine()}
		defer c.objects.Close()
	}
	r.Files, r.Head = c.Files, c.head
	if p.job != nil {
		p.describe(&r.Run)
		if err := p.log.store(c.objects, &r); err != nil {
			return r, err
		}
	}
	if err := fill(&r, c.objects); err != nil {
		return r, err
	}
	err := a.append(ctx, p.signer, c.objects, r)
	return a.last, err
}

// overLimit ends a pass that hits a limit which its sandbox cannot see.
type overLimit struct {
	limit   sandbox.Limit
	message string
}

func (o overLimit) Error() string { return o.message }

func (b *Book) outputLimit() error {
	return overLimit{sandbox.LimitOutput, b.runner.config.Limits.Explain(sandbox.LimitOutput)}
}

// explain turns why a run failed into words for whoever reads it.
func (p *pass) explain(err error) (reason string, limit sandbox.Limit) {
	if over, ok := errors.AsType[overLimit](err); ok {
		return over.message, over.limit
	}
	if failed, ok := errors.AsType[failure](err); ok {
		err = failed.cause
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return jailer.Mask(refusal.Error()), ""
	}
	b := p.a.book
	b.runner.config.Log.Error("a run failed", "repo", b.repo.Name, "run", p.run.ID, "error", jailer.Mask(err.Error()))
	return "the forge failed while executing the run\nhint: try `run retry`; if it fails again, ask the forge's admin to look in its log", ""
}
