package runs

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/image"
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/pass"
	"github.com/bailey-forge/bailey/runs/internal/worker"
)

// activeMark is a file in a Manager's folder that tells start-up which repositories are worth opening.
const activeMark = "active"

// Repository is where runs work.
type Repository struct {
	Name    string
	ID      string // names its folder in [Config.Dir]
	Origin  Origin
	Git     *refs.Repo
	Jailer  *jailer.Jailer
	Places  *places.Store
	Forge   refs.Signer // signs the records that no actor can
	Keyring identity.Keyring
	// Enter starts a pass of a run that may write. The context ends as soon as it may not.
	Enter func(context.Context, Run) (context.Context, Session, error)
}

// Origin is the forge as a repository's sandboxes see it.
type Origin = job.Origin

// Session is a pass's way to the forge.
type Session struct {
	// Serve runs one of the forge's commands as the run.
	Serve func(ctx context.Context, words []string, stdin io.Reader, stdout, stderr io.Writer) (exit int)
	End   func()
}

// Manager is the runs of one repository. It is safe for concurrent use.
type Manager struct {
	FromPeers Intake
	Overview  *Overview

	repo   *pass.Env
	dir    string
	cache  worker.Cache
	enter  func(context.Context, Run) (context.Context, Session, error)
	runner *Runner
	ctx    context.Context
	stop   context.CancelCauseFunc

	marking sync.Mutex

	mu      sync.Mutex // never held while an active run's lock is taken
	working sync.WaitGroup
	active  map[string]*active
	queues  map[string][]*active // by the ID of a Place, which belongs to the first
}

// MayHaveActive reports whether the Manager with this folder may have runs that have not finished.
func MayHaveActive(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, activeMark))
	return err == nil
}

// Open continues a repository's runs. It reads none that has finished.
func (r *Runner) Open(repo Repository) (*Manager, error) {
	m := &Manager{dir: filepath.Join(r.config.Dir, repo.ID), cache: r.host.Cache(repo.ID), enter: repo.Enter, runner: r, active: map[string]*active{}, queues: map[string][]*active{}}
	stored := &journal.Repo{Name: repo.Name, Git: repo.Git, Jailer: repo.Jailer, Places: repo.Places, Forge: repo.Forge, Announce: r.announce}
	jobs := job.Config{Repo: stored, RepoID: repo.ID, Origin: repo.Origin, Worker: r.config.Worker, Limits: r.config.Limits, AllowPrivateNetwork: r.config.AllowPrivateNetwork}
	provider := func(ctx context.Context, run Run) (gateway.Provider, error) { return r.provider(ctx, repo.ID, run) }
	jobs.Images = &image.Client{Transport: r.registries, Secret: func(_ context.Context, host string) (string, error) {
		return repo.Jailer.Secrets.List().Login(host)
	}}
	m.repo = &pass.Env{Repo: stored, Jobs: jobs, Scratch: m.cache.Scratch(), Log: r.config.Log, Keyring: repo.Keyring, Provider: provider,
		ModelTimeout: cmp.Or(r.config.ModelTimeout, DefaultModelTimeout), ParseDuration: r.config.ParseDuration, Writes: r.config.Writes}
	m.FromPeers, m.Overview = Intake{m.repo}, &Overview{runs: m}
	m.ctx, m.stop = context.WithCancelCause(r.ctx)
	m.startTidying()
	// A restored home is read-only, and may yet learn that its runs went further.
	if git := repo.Git; git.Writable() == nil || git.Snapshot().Follows() {
		if err := m.Resume(); err != nil {
			m.Close()
			return nil, err
		}
	}
	taskWatcher{m}.start()
	return m, nil
}

// Resume continues the unfinished runs. Open does that itself, unless the repository is read-only.
func (m *Manager) Resume() error {
	var unfinished []*active
	git := m.repo.Git
	at := git.Snapshot()
	for name := range at.Under(journal.ActivePrefix) {
		id := name[len(journal.ActivePrefix):]
		last, err := ReadRecord(git, at.Get(RefPrefix+id))
		if git.NoteDamage(RefPrefix+id, err) != nil {
			m.runner.config.Log.Error("a run's record is damaged, so it cannot resume", "repo", m.repo.Name, "run", id, "error", err)
			continue
		} else if err != nil {
			return err
		}
		if here, err := executesHere(git, last.Run); err != nil {
			return err
		} else if here {
			unfinished = append(unfinished, m.newActive(last))
		}
	}
	if len(unfinished) == 0 {
		_ = os.Remove(filepath.Join(m.dir, activeMark)) // one too many only costs an early opening
	} else if err := m.mark(); err != nil {
		return err
	}
	slices.SortFunc(unfinished, func(x, y *active) int { return queueOrder(x.Last.Run, y.Last.Run) })
	for _, a := range unfinished {
		if a.Lock(); m.enqueue(a, math.MaxInt) == nil {
			a.advance()
		}
		a.Unlock()
	}
	return nil
}

// Close interrupts the repository's runs.
func (m *Manager) Close() {
	m.mu.Lock()
	m.stop(pass.ErrInterrupted)
	m.mu.Unlock()
	m.working.Wait()
}

// Restart has each run that is at work go on from its last record, as after a crash, in a new workspace.
// It does not wait for them, since the caller may be serving one.
func (m *Manager) Restart() {
	m.Forget()
	m.mu.Lock()
	all := slices.Collect(maps.Values(m.active))
	m.mu.Unlock()
	for _, a := range all {
		if a.Lock(); a.stop != nil {
			a.stop(pass.ErrInterrupted)
		}
		a.Unlock()
	}
}

func (m *Manager) mark() error {
	m.marking.Lock()
	defer m.marking.Unlock()
	if MayHaveActive(m.dir) {
		return nil
	}
	if err := durable.MkdirAll(m.dir); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(m.dir, activeMark), nil)
}

// spawn does work that Close waits for. What work returns is called afterwards, so it may call Close.
func (m *Manager) spawn(work func() (after func())) (started bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return false
	}
	m.working.Add(1)
	started = m.runner.Go(func(context.Context) {
		after := work()
		m.working.Done()
		if after != nil {
			after()
		}
	})
	if !started {
		m.working.Done()
	}
	return started
}
