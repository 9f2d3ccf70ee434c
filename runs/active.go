package runs

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// holdOff is how long a run rests when its end could not be recorded, as on a full disk.
const holdOff = 30 * time.Second

// active is a run that has not finished. Asleep, it is this and a timer, and no goroutine.
type active struct {
	book    *Book
	changed signal
	receipt *refs.Receipt // set while a peer's record is taken

	mu        sync.Mutex // held while a record is written
	last      Record
	hasPlace  bool
	gone      bool
	woken     bool // a pass may have come before the next one
	roused    bool // the next pass waits for no time or event
	notBefore time.Time
	timer     *time.Timer
	stop      context.CancelCauseFunc // set while it waits for a slot or has one
	pass      *pass                   // set while it has one
}

// signal wakes all who wait, and costs nothing while nobody does.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

func (a *active) notify() {
	a.changed.fire()
	a.book.runner.announce()
}

// advance does whatever is next for a locked run. It follows every change, and does no harm at other times.
func (a *active) advance() {
	defer a.notify()
	if a.timer != nil {
		a.timer.Stop()
	}
	run := a.last.Run
	if a.roused {
		run.WakesAt = time.Now()
	}
	pause := max(time.Until(a.notBefore), time.Until(run.WakesAt))
	switch {
	case a.stop != nil || a.gone:
	case run.State.Finished():
		a.book.delist(a)
	case !a.hasPlace || (run.State == Sleeping && run.WakesAt.IsZero()):
	case pause > 0:
		a.timer = time.AfterFunc(pause, func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.advance()
		})
	default:
		ctx, stop := context.WithCancelCause(a.book.ctx)
		if a.book.spawn(func() func() { return a.work(ctx, run) }) {
			a.stop, a.roused = stop, false
		} else {
			stop(nil)
		}
	}
}

// rouse ends a sleep or wait early. It does no harm, since a pass goes back to one that is not over.
func (a *active) rouse() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.roused = a.stop == nil
	a.advance()
}

// work waits for a slot and makes one pass. It returns the end of the pass's session.
func (a *active) work(ctx context.Context, run Run) (end func()) {
	b := a.book
	release, err := b.runner.acquire(ctx, run.Actor.Name)
	p := newPass(a, run)
	if err == nil {
		defer release()
		var entered context.Context
		if entered, p.session, err = b.repo.Enter(ctx, run); err == nil {
			err = p.execute(entered)
		}
		if ctx.Err() != nil && err != nil {
			err = context.Cause(ctx)
		}
	}
	err = p.conclude(ctx, err)
	a.mu.Lock()
	if err != nil {
		b.runner.config.Log.Error("a run's state could not be recorded", "repo", b.repo.Name, "run", run.ID, "error", err)
		a.notBefore = time.Now().Add(holdOff)
	}
	p.close()
	a.stop(nil)
	a.stop, a.pass, a.woken = nil, nil, true
	a.advance()
	a.mu.Unlock()
	b.tidy(run.PlaceID)
	return p.session.End
}

// next drafts a record that changes nothing.
func (a *active) next(kind string, by refs.Actor) Record {
	return Record{Kind: kind, By: by, Files: a.last.Files, Head: a.last.Head, Run: a.last.Run}
}

// append signs a record and has the Jailer admit it. objects may be nil.
// texts are those of its words that have not been masked.
func (a *active) append(ctx context.Context, signer refs.Signer, objects *refs.Quarantine, r Record, texts ...jailer.Text) (err error) {
	repo := a.book.repo
	if objects == nil {
		objects = repo.Git.NewQuarantine()
		defer objects.Close()
	}
	at := repo.Git.Snapshot()
	r.Version, r.Repo, r.Previous, r.Time = recordVersion, at.RepoID(), a.last.ID, cmp.Or(r.Time, time.Now().UTC())
	commit := object.Commit{Tree: r.Files, Parents: []object.ID{r.Previous}}
	if r.Head != a.last.Head {
		commit.Parents = append(commit.Parents, r.Head)
	}
	attached, err := r.attach(objects, signer)
	if err != nil {
		return err
	}
	commit.Parents = append(commit.Parents, attached)
	if commit.Message, err = refs.RecordMessage(r.subject(), r); err != nil {
		return err
	}
	if r.ID, err = objects.PutCommit(signer, commit); err != nil {
		return err
	}
	updates := []refs.Update{{Ref: RefPrefix + r.Run.ID, Old: r.Previous, New: r.ID}}
	if r.Kind == KindStart {
		updates[0].Old = object.ID{}
	}
	if mark := activePrefix + r.Run.ID; r.Run.State.Finished() {
		updates = append(updates, refs.Update{Ref: mark, Old: at.Get(mark)})
	} else if at.Get(mark).IsZero() {
		updates = append(updates, refs.Update{Ref: mark, New: r.ID})
	}
	if _, err = repo.Jailer.Admit(ctx, refs.Transaction{Kind: r.Kind, Actor: r.By, Updates: updates, Objects: objects, Receipt: a.receipt}, texts...); err != nil {
		return err
	}
	if a.last = r; a.pass != nil {
		a.pass.journal.add(r)
	}
	return nil
}

// attach keeps the blobs that a record names reachable, since its own tree is the run's files and nothing else.
func (r Record) attach(objects *refs.Quarantine, signer refs.Signer) (object.ID, error) {
	step := cmp.Or(r.Step, &Step{})
	turn := cmp.Or(step.Turn, &Turn{})
	blob := func(name string, id object.ID) object.Entry {
		return object.Entry{Name: name, Node: object.Node{Mode: object.ModeFile, ID: id}}
	}
	entries := slices.DeleteFunc([]object.Entry{blob("log", r.Log), blob("stdout", step.Stdout), blob("stderr", step.Stderr),
		blob("conversation", turn.Conversation), blob("transcript", turn.Transcript)},
		func(e object.Entry) bool { return e.ID.IsZero() })
	if len(entries) == 0 {
		return object.ID{}, nil
	}
	return objects.PutCommit(signer, object.Commit{Tree: objects.Put(object.KindTree, object.EncodeTree(entries)), Message: "Output of run " + r.Run.ID + "\n"})
}

func (r Record) subject() string {
	what := string(r.Run.State)
	if r.Step != nil {
		what = string(r.Step.Kind) + " " + r.Step.Name
	} else if r.Event != nil {
		what = "event " + r.Event.Name
	}
	return "Run " + r.Run.ID + ": " + what
}
