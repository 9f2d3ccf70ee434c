package runs

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// activeMark is a file in a Book's folder that tells start-up which repositories are worth opening.
const activeMark = "active"

// Repository is where runs work.
type Repository struct {
	Name   string
	Dir    string // for workspaces and caches, all of which can be deleted while the forge is stopped
	Git    *refs.Repo
	Jailer *jailer.Jailer
	Places *places.Book
	// Standing says how a run stands in the repository now.
	Standing func(context.Context, Run) (places.Caller, error)
	// Enter starts a pass of a run that may write. The context ends as soon as it may not.
	Enter func(context.Context, Run) (context.Context, Session, error)
}

// Session is a pass's way to the forge.
type Session struct {
	// Serve runs one of the forge's commands as the run.
	Serve func(ctx context.Context, words []string, stdin io.Reader, stdout, stderr io.Writer) (exit int)
	End   func()
}

// Book is the runs of one repository. It is safe for concurrent use.
type Book struct {
	repo   Repository
	runner *Runner
	ctx    context.Context
	stop   context.CancelCauseFunc

	marking      sync.Mutex
	trunkHistory sync.Mutex
	setups       sync.Map // from the key of a set-up cache to its lock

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
	b := &Book{repo: repo, runner: r, active: map[string]*active{}, lanes: map[string][]*active{}}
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
	for name := range at.Under(activePrefix) {
		last, err := ReadRecord(git, at.Get(RefPrefix+name[len(activePrefix):]))
		if err != nil {
			return err
		}
		if here, err := executesHere(git, last.Run); err != nil {
			return err
		} else if here {
			unfinished = append(unfinished, &active{book: b, last: last, woken: true})
		}
	}
	if len(unfinished) == 0 {
		_ = os.Remove(b.path(activeMark)) // one too many only costs an early opening
	} else if err := b.mark(); err != nil {
		return err
	}
	slices.SortFunc(unfinished, func(x, y *active) int { return inLine(x.last.Run, y.last.Run) })
	for _, a := range unfinished {
		if a.mu.Lock(); b.enlist(a) {
			a.advance()
		}
		a.mu.Unlock()
	}
	return nil
}

// inLine puts first the run that already has its Place.
func inLine(x, y Run) int {
	rank := func(r Run) int { return slices.Index([]State{Running, Sleeping, Queued}, r.State) }
	return cmp.Or(cmp.Compare(rank(x), rank(y)), x.Created.Compare(y.Created))
}

// Close interrupts the repository's runs.
func (b *Book) Close() {
	b.mu.Lock()
	b.stop(errInterrupted)
	b.mu.Unlock()
	b.working.Wait()
}

func (b *Book) path(names ...string) string {
	return filepath.Join(append([]string{b.repo.Dir}, names...)...)
}

func (b *Book) mark() error {
	b.marking.Lock()
	defer b.marking.Unlock()
	if MayHaveActive(b.repo.Dir) {
		return nil
	}
	return cmp.Or(durable.MkdirAll(b.repo.Dir), durable.WriteFile(b.path(activeMark), nil))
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

func (b *Book) find(id string) *active {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.active[id]
}

// enlist puts a locked run in line for its Place, unless a run with its ID is active.
func (b *Book) enlist(a *active) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	run := a.last.Run
	if b.active[run.ID] != nil {
		return false
	}
	b.active[run.ID], b.lanes[run.PlaceID] = a, append(b.lanes[run.PlaceID], a)
	a.hasPlace = len(b.lanes[run.PlaceID]) == 1
	return true
}

// delist forgets a locked run, and gives its Place to the next.
func (b *Book) delist(a *active) {
	run := a.last.Run
	a.gone = true
	b.mu.Lock()
	at := slices.Index(b.lanes[run.PlaceID], a)
	lane := slices.Delete(b.lanes[run.PlaceID], at, at+1)
	delete(b.active, run.ID)
	var next *active
	if b.lanes[run.PlaceID] = lane; len(lane) == 0 {
		delete(b.lanes, run.PlaceID)
	} else if at == 0 {
		next = lane[0]
	}
	b.mu.Unlock()
	if next != nil {
		next.mu.Lock()
		defer next.mu.Unlock()
		next.hasPlace = true
		next.advance()
	}
}
