package sandbox

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/internal/capped"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/sandbox/internal/supervisor"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// maxSidecarLog is how much of the end of a sidecar's output is kept.
const maxSidecarLog = 16 << 10

// sidecar is the server's side of one [Sidecar].
type sidecar struct {
	Sidecar
	channel
	log   capped.End
	ready readiness
}

func newSidecars(outer Spec, owner int, stop func(error)) (all []*sidecar, err error) {
	for _, stated := range outer.Sidecars {
		s := &sidecar{log: capped.End{Limit: maxSidecarLog}, Sidecar: stated, ready: readiness{reached: make(chan struct{})}}
		spec := Spec{Image: s.Image, Env: s.Env, Hide: outer.Hide}
		if s.Image == nil {
			spec = Spec{Image: outer.Image, Env: slices.Concat(outer.Env, s.Env), Hide: outer.Hide,
				Workspace: outer.Workspace, Home: outer.Home, Toolchains: outer.Toolchains, Mounts: outer.Mounts}
		}
		args, err := supervisor.Task{Command: s.Command, Dir: s.Dir, Ready: s.Ready, Listens: s.Listens}.Args()
		if err != nil {
			return nil, err
		}
		spec.Command, spec.Stdout, spec.Stderr = append([]string{BinaryPath}, args...), &s.ready, &s.log
		spec.HostNames, spec.Limits = outer.HostNames, outer.Limits
		spec.Limits.Output = math.MaxInt64
		if s.plan, err = newPlan(spec, owner); err != nil {
			return nil, err
		}
		s.plan.AsRoot, s.plan.WritableRoot = false, spec.Image != nil // the outer first process has left root already
		s.streams.spec, s.streams.stop = spec, stop
		all = append(all, s)
	}
	return all, nil
}

// watchSidecars lets the command start once each sidecar is ready, and stops the sandbox if one fails.
func (p *process) watchSidecars() {
	if len(p.sidecars) == 0 {
		return
	}
	for _, s := range p.sidecars {
		s.streams.start()
		p.watching.Go(func() { s.watch(p.stop) })
	}
	// Nothing waits for this goroutine, since it ends with the context, which outlasts Wait by a moment.
	go func(began time.Time) {
		for _, s := range p.sidecars {
			if !s.await(p.ctx, began) {
				p.stop(sidecarError{s, fault.New(fault.Invalid, "the service %s was not ready within %v", s.Name, s.Timeout).
					Hint("see its log in the output; correct its `ready` command, or give it a longer `timeout`")})
				return
			}
		}
		if err := p.order(wire.Begin); err != nil {
			p.stop(err)
		}
	}(time.Now())
}

func (s *sidecar) await(ctx context.Context, began time.Time) (ready bool) {
	ctx, cancel := context.WithDeadline(ctx, began.Add(s.Timeout))
	defer cancel()
	select {
	case <-s.ready.reached:
	case <-ctx.Done():
	}
	select { // its time may have run out while a slower one was awaited
	case <-s.ready.reached:
		return true
	default:
		return false
	}
}

// watch returns when the sidecar is gone, and its output has been read.
func (s *sidecar) watch(stop func(error)) {
	defer s.streams.finish()
	report, _ := s.receive(0)
	if report.Kind == wire.Started {
		report, _ = s.receive(0)
	}
	const hint = "see its log in the output"
	switch limit := Limit(report.Text); {
	case report.Kind == "": // it was killed with the sandbox, or by the command
	case report.Kind != wire.Exited && report.Kind != wire.Killed:
		stop(reportError(report, s.streams.spec))
	case limit != "":
		stop(sidecarError{s, fault.New(fault.Limit, "the service %s was stopped: %s", s.Name, s.streams.spec.Limits.Explain(limit)).Hint(hint)})
	default:
		status := newResult(syscall.WaitStatus(report.Number)).ExitCode
		stop(sidecarError{s, fault.New(fault.Invalid, "the service %s failed with exit status %d", s.Name, status).Hint(hint)})
	}
}

// sidecarError is the reason for stopping a sandbox whose sidecar has failed.
type sidecarError struct {
	sidecar *sidecar
	cause   *fault.Error
}

func (e sidecarError) Error() string { return e.cause.Error() }

// show writes the sidecar's log, and returns the fault.
func (e sidecarError) show(stderr io.Writer) error {
	if log := strings.TrimSpace(e.sidecar.log.String()); stderr != nil && log != "" {
		_, _ = fmt.Fprintf(stderr, "bailey: the log of the service %s ends with:\n%s\n", e.sidecar.Name, log) // the fault matters more
	}
	return e.cause
}

// readiness is reached at the first write.
type readiness struct {
	once    sync.Once
	reached chan struct{}
}

func (r *readiness) Write(p []byte) (int, error) {
	r.once.Do(func() { close(r.reached) })
	return len(p), nil
}
