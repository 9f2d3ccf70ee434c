package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/bailey-forge/bailey/internal/capped"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/lfsfilter"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/sandbox"
)

const (
	maxGitTime   = 20 * time.Minute
	maxComplaint = 4 << 10

	systemConfigPath = "/etc/gitconfig"
)

// workspace is the worker's end of one job. It never opens a file that a sandbox could have written.
type workspace struct {
	host  *Host
	forge *yamux.Session
	job   Job

	folder  *folder            // nil until it is ready
	setup   *folder            // the hook's result, if there is a hook
	history *folder            // on a node, its copy of the repository's objects
	images  map[string]*folder // by name

	mu      sync.Mutex      // held while the command is frozen
	command sandbox.Process // nil unless it is running
}

func (w *workspace) open(ctx context.Context, job Job, log io.Writer) (err error) {
	w.job = job
	cache, wanted := w.host.Cache(job.Repo), seal{Access: job.Access, Environment: job.Environment.key() + job.Grant.Key}
	if err := w.holdHistory(ctx, cache); err != nil {
		return err
	}
	if err := w.holdImages(ctx, log); err != nil {
		return err
	}
	if job.Setup != nil {
		if wanted.Setup, err = w.findSetup(ctx, cache, log); err != nil {
			return err
		}
	}
	f, err := cache.hold(placesDir, job.Place)
	if err != nil {
		return err
	}
	err = w.prepare(ctx, f, wanted, log)
	if err == nil {
		w.folder = f
	} else {
		f.release(ctx.Err() == nil) // half a checkout is of no use, and may be what has filled the disk
	}
	return err
}

func (w *workspace) prepare(ctx context.Context, f *folder, wanted seal, log io.Writer) error {
	// A command may have left what cannot be undone in place, such as a folder that nobody can read.
	if found, whole := f.readSeal(); whole && found.Setup == wanted.Setup && found.Access == wanted.Access && found.Environment == wanted.Environment && found.Revision == w.job.Revision {
		if err := w.checkOut(ctx, f, w.job.Clone, log); err == nil || ctx.Err() != nil {
			return err
		}
	}
	fresh := w.job.Clone
	fresh.CopySetup = true
	if err := f.reset(); err != nil {
		return err
	}
	if err := w.checkOut(ctx, f, fresh, log); err != nil {
		return err
	}
	wanted.Revision = w.job.Revision
	return f.writeSeal(wanted)
}

func (w *workspace) checkOut(ctx context.Context, f *folder, c Clone, log io.Writer) error {
	if err := failpoint.WriteFile(f.path(configFile), w.systemConfig()); err != nil {
		return err
	}
	if err := os.Chmod(f.path(configFile), 0o644); err != nil {
		return err
	}
	return w.git(ctx, f, clone.Request{Config: c.Config, Checkout: &c.Checkout}, io.Discard, log)
}

// systemConfig holds for every repository in the sandbox, and so for submodules too.
func (w *workspace) systemConfig() []byte {
	text := fmt.Appendf(nil, "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[checkout]\n\tworkers = 0\n"+
		"[filter \"lfs\"]\n\tprocess = %s %s\n\trequired = true\n[url %q]\n", sandbox.BinaryPath, lfsfilter.Command, lfsfilter.Origin)
	for _, start := range w.job.Forges {
		text = fmt.Appendf(text, "\tinsteadOf = %s\n", clone.Quote(start))
	}
	return text
}

// spec describes a sandbox on a folder, which reaches the job's ports and nothing else of the forge.
func (w *workspace) spec(f *folder, command []string, log io.Writer) sandbox.Spec {
	spec := sandbox.Spec{
		Command: command, Env: append(slices.Clip(w.job.Env), "GIT_CONFIG_SYSTEM="+systemConfigPath), Stdout: log, Stderr: log,
		Workspace: f.path(filesDir), Home: f.path(homeDir), Toolchains: w.host.Mounts, Hide: w.host.Hide, Limits: w.job.Limits,
		Mounts: []sandbox.Mount{{Host: w.objects(), Inside: clone.ObjectsPath}, {Host: f.path(configFile), Inside: systemConfigPath}},
		Ports:  map[uint16]sandbox.Service{},
	}
	for _, port := range w.job.Ports {
		spec.Ports[port] = w.relay(port)
	}
	return spec
}

func (w *workspace) run(ctx context.Context, c Command, log io.Writer) (sandbox.Result, error) {
	spec := w.inEnvironment(w.spec(w.folder, c.Words, log))
	spec.Sidecars, spec.Guest = w.sidecars(), shellGuest
	spec.HostNames = policy.Environment{Services: w.job.Environment.Services}.Hosts()
	if err := w.grant(&spec, w.folder, w.job.Grant); err != nil {
		return sandbox.Result{}, err
	}
	spec.Env, spec.Limits.Time = append(spec.Env, c.Env...), cmp.Or(c.Timeout, spec.Limits.Time)
	for _, port := range c.Ports {
		if port == Socket {
			spec.Socket = w.relay(port)
		} else {
			spec.Ports[port] = w.relay(port)
		}
	}
	if c.Harness != "" {
		program, err := harness.Find(c.Harness, w.host.Mounts, cmp.Or(w.host.Name, harness.OnForge))
		if err != nil {
			return sandbox.Result{}, err
		}
		w.showHarness(&spec, program)
	}
	// The command may ask for a snapshot as soon as it runs, and that must find it here.
	w.mu.Lock()
	unlock := sync.OnceFunc(w.mu.Unlock)
	defer unlock()
	return w.execute(ctx, spec, func(started sandbox.Process) {
		w.command = started
		unlock()
	})
}

// execute blames the disk, and not the command, for a failure while the disk was full.
func (w *workspace) execute(ctx context.Context, spec sandbox.Spec, started func(sandbox.Process)) (result sandbox.Result, err error) {
	stop := disk.Watch(spec.Workspace)
	process, err := w.host.Executor.Start(ctx, spec)
	if err == nil {
		if started != nil {
			started(process)
		}
		result, err = process.Wait()
	}
	if wasFull := stop(); wasFull && ctx.Err() == nil && result.ExitCode != 0 && result.Limit != sandbox.LimitDisk {
		return result, disk.ErrFull
	}
	return result, err
}

func (w *workspace) gitBesideCommand(ctx context.Context, r clone.Request, data, log io.Writer) (err error) {
	r.Config = w.job.Clone.Config
	if r.Fetch != nil {
		return w.fetch(ctx, *r.Fetch)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.command != nil {
		if err := w.command.Freeze(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, w.command.Thaw()) }()
	}
	return w.git(ctx, w.folder, r, data, log)
}

func (w *workspace) git(ctx context.Context, f *folder, r clone.Request, data, log io.Writer) error {
	spec := w.spec(f, nil, nil)
	if w.setup != nil {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Host: w.setup.path(filesDir), Inside: clone.SetupPath}, sandbox.Mount{Host: w.setup.path(homeDir), Inside: clone.SetupHomePath})
	}
	return w.gitIn(ctx, spec, r, data, log)
}

// gitIn has package clone serve a request in a sandbox.
func (w *workspace) gitIn(ctx context.Context, spec sandbox.Spec, r clone.Request, data, log io.Writer) error {
	input, err := json.Marshal(r)
	if err != nil {
		return err
	}
	said := capped.Start{Limit: 16 * maxComplaint}
	spec.Command = []string{sandbox.BinaryPath, clone.Command}
	spec.Stdin, spec.Stdout, spec.Stderr = bytes.NewReader(input), data, &said
	spec.Limits.Time, spec.Limits.Output = maxGitTime, math.MaxInt64 // the forge has its own limits on what it takes
	result, err := w.execute(ctx, spec, nil)
	switch {
	case err != nil:
		return err
	case result.Limit != "":
		return fault.New(fault.Limit, "git did not finish its work on the files: %s", result.Message)
	case result.ExitCode != 0:
		return fault.New(fault.Invalid, "%s", output.Cut(strings.TrimSpace(said.String()), maxComplaint))
	}
	_, err = strings.NewReader(said.String()).WriteTo(log)
	return err
}

func (w *workspace) close(discard bool) {
	if w.folder != nil {
		w.folder.release(discard)
	}
	for _, f := range []*folder{w.setup, w.history} {
		if f != nil {
			f.release(false)
		}
	}
	for _, f := range w.images {
		f.release(false)
	}
	w.folder, w.setup, w.history, w.images = nil, nil, nil, nil
}
