package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// maxConnections to each Service bounds what one sandbox can hold of the server's descriptors.
const maxConnections = 256

// process is the server's side of one native sandbox.
type process struct {
	channel
	spec      Spec
	ctx       context.Context // ends, with the reason, when the server stops the sandbox
	stop      context.CancelCauseFunc
	init      *exec.Cmd
	cgroup    *cgroup
	sidecars  []*sidecar
	watching  sync.WaitGroup // the sidecars
	listeners []net.Listener
	serving   sync.WaitGroup

	ordering     sync.Mutex
	acknowledged chan []int // with any descriptors that the answer carries; closed when the first process is gone

	done   chan struct{}
	result Result
	err    error
}

// limitError is the reason for stopping a sandbox at a limit that the server watches.
type limitError Limit

func (l limitError) Error() string { return string(l) + " limit" }

func newProcess(ctx context.Context, spec Spec) *process {
	p := &process{spec: spec, acknowledged: make(chan []int, 1), done: make(chan struct{})}
	p.ctx, p.stop = context.WithCancelCause(ctx)
	p.streams.spec, p.streams.stop = spec, p.stop
	return p
}

// begin waits for the command to start, and supervises it from then on.
func (p *process) begin(plan *wire.Plan) error {
	timer := time.AfterFunc(p.spec.Limits.Time, func() { p.stop(limitError(LimitTime)) })
	// The kernel kills a PID namespace along with its first process.
	context.AfterFunc(p.ctx, func() { _ = p.init.Process.Kill() })
	p.streams.start()

	report, fds := p.receive(len(plan.Ports) + 1)
	started := report.Kind == wire.Started
	if started {
		if err := p.serve(plan, fds); err != nil {
			p.stop(err)
		}
		p.watchSidecars()
	}
	go func() {
		for report.Kind == wire.Started || report.Kind == wire.Acknowledged {
			if report, fds = p.receive(1); report.Kind == wire.Acknowledged {
				p.acknowledged <- fds
			}
		}
		timer.Stop()
		p.finish(report)
	}()
	if started {
		return nil
	}
	_, err := p.Wait()
	return err
}

func (p *process) serve(plan *wire.Plan, fds []int) error {
	var received files
	defer received.close()
	for _, fd := range fds {
		received.add(os.NewFile(uintptr(fd), "listener"))
	}
	var services []Service
	for _, port := range plan.Ports {
		services = append(services, p.spec.Ports[uint16(port)])
	}
	if plan.Socket {
		services = append(services, p.spec.Socket)
	}
	if len(received) != len(services) {
		return errors.New("the sandbox's listeners did not arrive; the server may have too many open files")
	}
	for i, service := range services {
		listener, err := net.FileListener(received[i])
		if err != nil {
			return err
		}
		// A Service could not do this itself: while it waited for room, it would not see its listener close.
		listener = netutil.LimitListener(listener, maxConnections)
		p.listeners = append(p.listeners, listener)
		p.serving.Go(func() { service(listener) })
	}
	return nil
}

// finish takes the first process's last report.
func (p *process) finish(last wire.Report) {
	p.control.Close()
	if last.Kind != wire.Exited {
		p.reap()
	}
	close(p.acknowledged)
	for _, listener := range p.listeners {
		listener.Close()
	}
	p.serving.Wait()
	p.streams.finish()
	p.watching.Wait()
	p.result, p.err = p.outcome(last)
	close(p.done)
	if last.Kind == wire.Exited {
		p.reap() // nobody need wait for the kernel to take empty namespaces apart
	}
	p.release()
}

// reap returns when the whole PID namespace is gone.
func (p *process) reap() {
	_ = p.init.Wait() // the last report says more than the status
}

func (p *process) release() {
	p.stop(nil)
	p.close()
	for _, s := range p.sidecars {
		s.close()
	}
	p.cgroup.remove()
}

func (p *process) outcome(last wire.Report) (Result, error) {
	status, limit := syscall.WaitStatus(syscall.SIGKILL), Limit(last.Text)
	if last.Kind == wire.Exited {
		status = syscall.WaitStatus(last.Number)
	}
	cause := context.Cause(p.ctx)
	hit, atLimit := errors.AsType[limitError](cause)
	failed, bySidecar := errors.AsType[sidecarError](cause)
	switch {
	case atLimit:
		limit = Limit(hit)
	case bySidecar && last.Kind == wire.Exited: // the command had ended, which ends its sidecars
	case bySidecar && !p.cgroup.outOfMemory():
		return newResult(status), failed.show(p.spec.Stderr)
	case bySidecar:
		limit = LimitMemory
	case cause != nil:
		return newResult(status), cause
	case p.cgroup.outOfMemory():
		limit = LimitMemory
	case last.Kind == "":
		return newResult(status), fmt.Errorf("the sandbox's first process ended unexpectedly: %s", p.init.ProcessState)
	case last.Kind != wire.Exited && last.Kind != wire.Killed:
		return newResult(status), reportError(last, p.spec)
	}
	result := newResult(status)
	if limit != "" {
		result.ExitCode = max(result.ExitCode, 1)
		result.Limit, result.Message = limit, p.spec.Limits.Explain(limit)
	}
	return result, nil
}

func newResult(status syscall.WaitStatus) Result {
	if status.Signaled() {
		return Result{ExitCode: 128 + int(status.Signal())}
	}
	return Result{ExitCode: status.ExitStatus()}
}

func (p *process) Wait() (Result, error) {
	<-p.done
	return p.result, p.err
}

func (p *process) Freeze() error { return p.order(wire.Freeze) }

func (p *process) Thaw() error { return p.order(wire.Thaw) }

func (p *process) order(order byte) error {
	_, err := p.ask(order)
	return err
}

func (p *process) ask(order byte) (fds []int, err error) {
	p.ordering.Lock()
	defer p.ordering.Unlock()
	_, err = p.control.Write([]byte{order})
	if ended := errors.Is(err, net.ErrClosed) || errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET); err != nil && !ended {
		return nil, err
	}
	return <-p.acknowledged, nil
}
