package runs

import (
	"cmp"
	"context"
	"io"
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
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/pass"
	"github.com/bailey-forge/bailey/runs/internal/worker"
)

// activeMark is a file in a Book's folder that tells start-up which repositories are worth opening.
const activeMark = "active"

// Repository is where runs work.
type Repository struct {
	Name      string
	ID        string // names its folder in [Config.Dir]
	Origin    Origin
	Git       *refs.Repo
	Jailer    *jailer.Jailer
	Places    *places.Book
	Directory identity.Directory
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

// Book is the runs of one repository. It is safe for concurrent use.
type Book struct {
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
	lanes   map[string][]*active // by the ID of a Place, which belongs to the first
}

// MayHaveActive reports whether the Book with this folder may have runs that have not finished.
func MayHaveActive(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, activeMark))
	return err == nil
}

// Open continues a repository's runs. It reads none that has finished.
func (r *Runner) Open(repo Repository) (*Book, error) {
	b := &Book{dir: filepath.Join(r.config.Dir, repo.ID), cache: r.host.Cache(repo.ID), enter: repo.Enter, runner: r, active: map[string]*active{}, lanes: map[string][]*active{}}
	stored := &journal.Repo{Name: repo.Name, Git: repo.Git, Jailer: repo.Jailer, Places: repo.Places, Announce: r.announce}
	jobs := job.Config{Repo: stored, RepoID: repo.ID, Origin: repo.Origin, Worker: r.config.Worker, Limits: r.config.Limits, AllowPrivateNetwork: r.config.AllowPrivateNetwork}
	b.repo = &pass.Env{Repo: stored, Jobs: jobs, Scratch: b.cache.Scratch(), Log: r.config.Log, Directory: repo.Directory, Provider: r.provider,
		ModelTimeout: cmp.Or(r.config.ModelTimeout, DefaultModelTimeout), ParseDuration: r.config.ParseDuration, Writes: r.config.Writes}
	b.ctx, b.stop = context.WithCancelCause(r.ctx)
	b.startTidying()
	if git := repo.Git; git.Writable() != nil && !git.Snapshot().Follows() {
		return b, nil // a restored home may yet learn that its runs went further
	}
	if err := b.Resume(); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Resume continues the unfinished runs. Open does that itself, unless the repository is read-only.
func (b *Book) Resume() error {
	var unfinished []*active
	git := b.repo.Git
	at := git.Snapshot()
	for name := range at.Under(journal.ActivePrefix) {
		id := name[len(journal.ActivePrefix):]
		last, err := ReadRecord(git, at.Get(RefPrefix+id))
		if git.NoteDamage(RefPrefix+id, err) != nil {
			b.runner.config.Log.Error("a run's record is damaged, so it cannot resume", "repo", b.repo.Name, "run", id, "error", err)
			continue
		} else if err != nil {
			return err
		}
		if here, err := executesHere(git, last.Run); err != nil {
			return err
		} else if here {
			unfinished = append(unfinished, b.newActive(last))
		}
	}
	if len(unfinished) == 0 {
		_ = os.Remove(filepath.Join(b.dir, activeMark)) // one too many only costs an early opening
	} else if err := b.mark(); err != nil {
		return err
	}
	slices.SortFunc(unfinished, func(x, y *active) int { return inLine(x.Last.Run, y.Last.Run) })
	for _, a := range unfinished {
		if a.Lock(); b.enlist(a, math.MaxInt) == nil {
			a.advance()
		}
		a.Unlock()
	}
	return nil
}

// Close interrupts the repository's runs.
func (b *Book) Close() {
	b.mu.Lock()
	b.stop(pass.ErrInterrupted)
	b.mu.Unlock()
	b.working.Wait()
}

func (b *Book) mark() error {
	b.marking.Lock()
	defer b.marking.Unlock()
	if MayHaveActive(b.dir) {
		return nil
	}
	return cmp.Or(durable.MkdirAll(b.dir), durable.WriteFile(filepath.Join(b.dir, activeMark), nil))
}

// spawn does work that Close waits for. What work returns is called afterwards, so it may call Close.
func (b *Book) spawn(work func() (after func())) (started bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return false
	}
	b.working.Add(1)
	started = b.runner.Go(func(context.Context) {
		after := work()
		b.working.Done()
		if after != nil {
			after()
		}
	})
	if !started {
		b.working.Done()
	}
	return started
}
