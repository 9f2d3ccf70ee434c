package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxSearched bounds how far back a list looks for runs that its filter takes.
const maxSearched = 5000

// View is a run's latest record, with the Run as it is at this moment.
type View struct {
	Record
	Doing string // the step that is under way

	log     *transcript // of the pass that is under way
	changed <-chan struct{}
}

func (a *active) view() View {
	v := View{Record: a.last, changed: a.changed.wait()}
	switch run := &v.Run; {
	case run.State.Finished():
	case a.pass != nil:
		a.pass.describe(run)
		v.Doing, v.log = a.pass.doing.Name, a.pass.log
	case a.stop != nil || run.State == Running:
		run.State, run.WakesAt, run.WaitingFor = Queued, time.Time{}, ""
	}
	return v
}

// Get finds a run.
func (b *Book) Get(id string) (View, error) {
	if a := b.find(id); a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		if !a.gone {
			return a.view(), nil
		}
	}
	last, err := b.stored(id)
	return View{Record: last}, err
}

func (b *Book) stored(id string) (Record, error) {
	tip := b.repo.Git.Snapshot().Get(RefPrefix + id)
	if tip.IsZero() {
		return Record{}, fault.New(fault.NotFound, "%s has no run %.100q", b.repo.Name, jailer.Mask(id)).Hint("`run list %s` shows them", b.repo.Name)
	}
	return ReadRecord(b.repo.Git, tip)
}

// List returns up to limit runs that a filter takes, newest first. With unfinished set, it reads no others.
func (b *Book) List(unfinished bool, limit int, takes func(Run) bool) (list []View, err error) {
	prefix, passed := RefPrefix, 0
	if unfinished {
		prefix = activePrefix
	}
	for name := range b.repo.Git.Snapshot().Under(prefix) {
		if len(list) == limit || (passed == maxSearched && !unfinished) {
			break
		}
		v, err := b.Get(name[len(prefix):])
		if err != nil {
			return nil, err
		}
		if takes(v.Run) {
			list = append(list, v)
		} else {
			passed++
		}
	}
	return list, nil
}

// Steps lists the steps that count for a run, oldest first, from its latest records or, given 0, from all.
func (b *Book) Steps(v View, records int) ([]Record, error) {
	if v.Run.Steps == 0 {
		return nil, nil
	}
	j, err := readJournal(b.repo.Git, v.ID, records)
	if err != nil {
		return nil, err
	}
	return j.steps, nil
}

// Step finds a step by NAME, NAME#OCCURRENCE or its commit.
func (b *Book) Step(v View, name string) (Record, error) {
	steps, err := b.Steps(v, 0)
	if err != nil {
		return Record{}, err
	}
	for _, kinds := range [][]StepKind{{StepCommand}, {StepSleep, StepWait, StepWrite}} {
		found := slices.DeleteFunc(slices.Clone(steps), func(r Record) bool {
			return !slices.Contains(kinds, r.Step.Kind) || !slices.Contains([]string{r.Step.Name, r.Step.StepKey.String(), r.ID.String(), r.ID.Short()}, name)
		})
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return Record{}, fault.New(fault.Invalid, "the run has %d steps named %q", len(found), name).
				Hint("say which, from %q to %q", found[0].Step.StepKey, found[len(found)-1].Step.StepKey)
		}
	}
	return Record{}, fault.New(fault.NotFound, "the run %s has no step %.200q", v.Run.ID, jailer.Mask(name)).Hint("`run show %s %s` lists its steps", b.repo.Name, v.Run.ID)
}

func (k StepKey) String() string { return fmt.Sprintf("%s#%d", k.Name, k.Occurrence) }

// Wait returns when a run has finished. If w is not nil, it gets the run's log from an offset on, as it grows.
func (b *Book) Wait(ctx context.Context, id string, w io.Writer, from int64) (View, error) {
	for {
		at := b.repo.Git.Snapshot()
		v, err := b.Get(id)
		if err == nil && w != nil {
			from, err = b.Log(v, w, from, math.MaxInt64)
		}
		if err != nil || v.Run.State.Finished() {
			return v, err
		}
		if v.changed == nil {
			v.changed = at.Superseded() // it is not active here, so only a new record can change it
		}
		select {
		case <-v.changed:
		case <-ctx.Done():
			return v, context.Cause(ctx)
		case <-b.ctx.Done():
			return v, context.Cause(b.ctx)
		}
	}
}

// Attempt returns a run as one of its attempts ended.
func (b *Book) Attempt(v View, attempt int) (View, error) {
	if attempt > v.Run.Attempt {
		return v, fault.New(fault.NotFound, "the run has no attempt %d", attempt).Hint("its latest is %d", v.Run.Attempt)
	}
	for r, err := range Records(b.repo.Git, v.ID) {
		if attempt == v.Run.Attempt {
			break
		}
		if err != nil || r.Run.Attempt == attempt {
			return View{Record: r}, err
		}
	}
	return v, nil
}

// Log writes up to limit bytes of a run's log from an offset on, and returns the offset after them.
func (b *Book) Log(v View, w io.Writer, from, limit int64) (next int64, err error) {
	next = from
	copyPart := func(part io.Reader) error {
		n, err := io.Copy(w, io.LimitReader(part, limit-(next-from)))
		next += n
		return err
	}
	if v.log == nil || from < v.log.start {
		err = b.storedLog(v.Record, from, copyPart)
	}
	if v.log != nil && err == nil && next >= v.log.start {
		// Once the pass is over, its records have the rest.
		if err = copyPart(v.log.spool.From(next - v.log.start)); errors.Is(err, os.ErrClosed) {
			err = nil
		}
	}
	return next, err
}

// storedLog reads, in order, the parts of an attempt's log that lie past an offset.
func (b *Book) storedLog(last Record, from int64, read func(io.Reader) error) error {
	var parts []Record
	for r, err := range Records(b.repo.Git, last.ID) {
		if err != nil {
			return err
		}
		if r.Run.Logged <= from {
			break
		}
		if !r.Log.IsZero() {
			parts = append(parts, r)
		}
	}
	for _, r := range slices.Backward(parts) {
		_, size, err := b.repo.Git.Stat(r.Log)
		if err == nil {
			err = b.readBlob(r.Log, func(part io.Reader) error {
				_, err := io.CopyN(io.Discard, part, max(from-(r.Run.Logged-size), 0))
				return cmp.Or(err, read(part))
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Book) readBlob(id object.ID, read func(io.Reader) error) error {
	content, err := b.repo.Git.Open(id)
	if err != nil {
		return err
	}
	defer content.Close()
	return read(content)
}

// Output writes what a step printed.
func (b *Book) Output(step *Step, stdout, stderr io.Writer) (err error) {
	for i, id := range []object.ID{step.Stdout, step.Stderr} {
		if !id.IsZero() && err == nil {
			err = b.readBlob(id, func(content io.Reader) error {
				_, err := io.Copy([]io.Writer{stdout, stderr}[i], content)
				return err
			})
		}
	}
	return err
}
