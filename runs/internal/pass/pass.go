// Package pass executes a run's command once, from the top.
//
// A process cannot be stored, so a run that must outlive one starts over: after a crash, a sleep, a
// retry or a fork, a new [Pass] begins with the files that the run began with. What makes that cheap
// and safe is the `bailey` command in the sandbox, which asks the pass about each step. One that has
// a record is replayed, with its output, status and files, and any other is executed and recorded.
//
// A Pass starts the command, answers each `bailey` command in it, and records how it ended. Its parts are:
//
//	recorder   writes records, with the log and what the run has spent
//	workspace  takes snapshots, has the Jailer screen them, and restores them
//	script     serves steps, sleeps and waits
//	agent      serves a harness, whose turns are steps
package pass

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/inside"
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/worker"
	"github.com/bailey-forge/bailey/sandbox"
)

// Env is what the passes of one repository need.
type Env struct {
	*journal.Repo
	Jobs    job.Config
	Scratch string // a folder for output that has no record yet
	Log     *slog.Logger

	Keyring identity.Keyring
	// Provider says where the calls of a run with a model go at this moment.
	Provider      func(context.Context, journal.Run) (gateway.Provider, error)
	ModelTimeout  time.Duration
	ParseDuration func(string) (time.Duration, error)
	// Writes names the operation of a command line, if it is one that changes something.
	Writes func(words []string) (operation string)
}

// Forge runs one of the forge's commands as the run.
type Forge func(ctx context.Context, words []string, stdin io.Reader, stdout, stderr io.Writer) (exit int)

// Pass is one execution of a run's command, from the top.
type Pass struct {
	*recorder
	files  *workspace
	script *script
	agent  *agent // nil without a harness

	forge       Forge
	resume      []string // the hook's command, if it is due
	largeWrites chan struct{}
	result      *sandbox.Result
	ending      func(context.Context) error // set while the last record is still to be written
}

// New returns a pass for a locked chain. End it with [Pass.Conclude], whether or not it is executed, and then [Pass.Close].
func New(env *Env, chain *journal.Chain) *Pass {
	rec := &recorder{env: env, chain: chain, run: chain.Last.Run, signer: env.Forge, occurrences: map[journal.StepKey]int{}, writing: map[journal.StepKey]bool{}}
	files := &workspace{recorder: rec, busy: make(chan struct{}, 1)}
	return &Pass{recorder: rec, files: files, script: &script{rec, files}, largeWrites: make(chan struct{}, maxLargeWrites)}
}

// Close frees the log and the replay. The chain must be locked.
func (p *Pass) Close() {
	if p.chain.Replay = nil; p.job != nil {
		p.job.Objects.Close()
		p.log.spool.Close()
	}
}

// Execute returns nil if the command has exited, or else why it has not.
func (p *Pass) Execute(ctx context.Context, forge Forge) error {
	p.forge = forge
	woken, err := p.begin(ctx)
	if err != nil || p.run.ExitCode != nil { // it exited before a crash, and only its result is left to deliver
		return err
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	if woken {
		if p.resume, err = job.Resume(p.job.Objects, p.treeOf(p.run.Base)); err != nil {
			return err
		}
	}
	p.job.Pins = p.run.Images
	if err := p.files.open(ctx); err != nil {
		return p.rideOutRegistry(err)
	}
	p.chain.Lock()
	p.run.Images = p.job.Pins
	p.chain.Unlock()
	ctx, p.stop = context.WithCancelCause(ctx)
	defer p.stop(nil)
	command, services := p.command(ctx)
	p.setTime(&p.began)
	defer p.setTime(&p.ended)
	result, err := p.job.Run(ctx, command, services)
	if err == nil {
		p.result = &result
		return p.rideOutOutage()
	}
	if fault.KindOf(err) == fault.NotFound {
		p.result = &sandbox.Result{ExitCode: 127} // as in a shell
	}
	return err
}

// begin reads what the pass replays, and shows the run as running. woken says that a pass has come before.
func (p *Pass) begin(ctx context.Context) (woken bool, err error) {
	caller, err := p.env.Keyring.Run(ctx, p.run.Actor.Name, p.run.ID, p.run.Place)
	if err != nil {
		return false, err
	}
	git, chain := p.env.Git, p.chain
	chain.Lock()
	defer chain.Unlock()
	p.signer, p.run = caller.Signer, chain.Last.Run
	if chain.Replay, err = journal.ReadReplay(git, chain.Last.ID, 0); err != nil {
		return false, err
	}
	p.run.Node = worker.PlacementOf(ctx).Node
	replays := len(chain.Replay.Steps) > 0
	if p.run.ExitCode == nil {
		place, err := p.env.OpenPlace(p.run)
		if err != nil {
			return false, err
		}
		if !replays && p.run.From.IsZero() && !p.run.Protected { // nothing ties it to the head that the Place had when it was queued
			p.run.Base = place.Head
		}
	}
	woken, p.run.Started = replays || !p.run.Started.IsZero(), cmp.Or(p.run.Started, time.Now().UTC())
	if err := os.MkdirAll(p.env.Scratch, 0o700); err != nil {
		return false, err
	}
	if p.log, err = p.newLog(); err != nil {
		return false, err
	}
	if p.job, err = p.env.Jobs.New(git.Snapshot(), git.NewQuarantine(), p.log, p.run.Visits); err != nil {
		return false, err
	}
	chain.Notify()
	return woken, nil
}

// command describes what the sandbox executes, and what it reaches that a check's does not.
func (p *Pass) command(ctx context.Context) (worker.Command, map[uint16]sandbox.Service) {
	c := worker.Command{Words: p.run.Command, Env: []string{"BAILEY_PLACE=" + p.run.Place, "BAILEY_RUN=" + p.run.ID},
		Timeout: max(p.run.Timeout-p.run.Usage.Awake, time.Millisecond)}
	if tag, isTag := strings.CutPrefix(p.run.Ref, refs.Tags); isTag {
		c.Env = append(c.Env, "BAILEY_TAG="+tag)
	}
	services := map[uint16]sandbox.Service{worker.Socket: p.listen(ctx)}
	if p.gateway != nil {
		services[gatewayPort] = p.serveGateway
		c.Env = append(append(c.Env, gateway.Env(p.provider.Kind, gatewayOrigin)...), "BAILEY_MODEL="+p.run.Model.ID)
	}
	if p.agent != nil {
		c.Words, c.Harness = []string{"bailey", harness.Command}, p.run.Agent.Harness
	}
	if p.resume != nil { // in the command's own sandbox, so that what it starts lives on
		c.Words = append([]string{"sh", "-c", "bailey " + inside.Resume + ` && exec "$@"`, "bailey"}, c.Words...)
	}
	return c, services
}

// Workspace is nil unless the command is running. The chain must be locked.
func (p *Pass) Workspace() *job.Job {
	if p.began.IsZero() || !p.ended.IsZero() {
		return nil
	}
	return p.job
}

// Show is describe for a reader, who also gets the step that is under way and the log. That is nil until the pass has begun.
func (p *Pass) Show(run *journal.Run) (doing string, log *Log) {
	if p.job == nil {
		return "", nil
	}
	p.describe(run)
	return p.doing.Name, p.log
}

// AgentFinished reports whether an event would come too late for the run's agent. The chain must be locked.
func (p *Pass) AgentFinished() bool { return p.agent != nil && p.agent.finished }
