package tasks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxLease = 7 * 24 * time.Hour

	runsPrefix = refs.Hidden + "runs/"
	runVersion = 2
)

// Board is the tasks of one repository. It is safe for concurrent use.
type Board struct {
	repo  *refs.Repo
	jail  *jailer.Jailer
	index *chain.Index[Task]
}

// NewBoard reads nothing until it is first used.
func NewBoard(repo *refs.Repo, jail *jailer.Jailer) *Board {
	return &Board{repo, jail, chain.NewIndex(repo, "tasks", func(tip object.ID) (Task, chain.Key, error) {
		op, err := ReadOperation(repo, tip)
		return op.Task, chain.Key{ID: op.Task.ID, State: string(op.Task.State), Created: op.Task.Created}, err
	}, nil)}
}

// Stop saves the index for the next start.
func (b *Board) Stop() { b.index.Close() }

// Find returns the task with an ID.
func (b *Board) Find(id string) (Task, error) {
	_, t, err := b.index.Find(strings.ToLower(strings.TrimSpace(id)))
	if err != nil {
		return Task{}, err
	}
	if t == nil {
		return Task{}, fault.New(fault.NotFound, "the repository has no task with that ID").Hint("`task list {repo} --state all` shows the IDs")
	}
	return *t, nil
}

// List returns up to limit tasks, newest first. An empty state means any.
func (b *Board) List(state State, limit int) ([]Task, error) {
	return b.index.List(string(state), limit)
}

// ClaimedIn returns the ID of the newest open task whose last claim is a run's, if there is one.
func (b *Board) ClaimedIn(run string) (string, error) {
	_, open, err := b.index.Opened()
	if at := slices.IndexFunc(open, func(t *Task) bool { return t.Claim.Run == run }); at >= 0 {
		return open[at].ID, err
	}
	return "", err
}

// Thread returns a task's body, and its comments, oldest first.
func (b *Board) Thread(t Task) (body string, comments []Operation, err error) {
	ops, err := OperationsOf(b.repo, refs.Update{Ref: refPrefix + t.ID, New: t.tip})
	if len(ops) == 0 {
		return "", nil, b.repo.NameDamage(refPrefix+t.ID, err)
	}
	body, comments = ops[0].Text, slices.DeleteFunc(ops[1:], func(op Operation) bool { return op.Kind != KindComment })
	slices.SortFunc(comments, func(x, y Operation) int { return cmp.Or(x.Time.Compare(y.Time), cmp.Compare(x.ID, y.ID)) })
	return body, comments, nil
}

// Draft describes a new task.
type Draft struct {
	Title, Body, Assign string
	Attempts            int // as in [Task]
}

// Open adds a task.
func (b *Board) Open(ctx context.Context, by identity.Principal, draft Draft) (Task, error) {
	title, body, err := tidy(draft.Title, draft.Body)
	if err != nil {
		return Task{}, err
	}
	if opened, err := b.Find(by.Once); by.Once != "" && fault.KindOf(err) != fault.NotFound {
		return opened, err
	}
	t := Task{ID: cmp.Or(by.Once, refs.NewID()), Title: chain.Title(title), State: Open, Author: by.Name, Assigned: draft.Assign, Attempts: draft.Attempts, Created: time.Now().UTC()}
	if t.Title == "" {
		return Task{}, fault.New(fault.Invalid, "the title is blank").Hint("say in one line what is wanted")
	}
	if whole := strings.Join(strings.Fields(title), " "); len(whole) > len(t.Title) {
		body = strings.TrimSpace(title + "\n\n" + body) // what did not fit is kept
	}
	err = b.commit(ctx, by, &t, Operation{Kind: KindOpen, Text: body})
	return t, err
}

func tidy(typedTitle, typedBody string) (title, body string, err error) {
	if title, err = chain.Text("title", typedTitle); err != nil {
		return "", "", err
	}
	body, err = chain.Text("body", typedBody)
	return title, body, err
}

// Comment adds the Text of a comment, under its ID and Time if it has them, and not twice.
func (b *Board) Comment(ctx context.Context, by identity.Principal, id string, comment Operation) (Operation, error) {
	comment.Kind, comment.Actor = KindComment, by.Actor
	if comment.ID == "" {
		comment.ID, comment.Time = refs.NewID(), time.Now().UTC()
	} else if t, err := b.Find(id); err == nil {
		_, comments, err := b.Thread(t)
		if err != nil || slices.ContainsFunc(comments, func(op Operation) bool { return op.ID == comment.ID }) {
			return comment, err
		}
	}
	_, err := b.change(ctx, by, id, &comment, func(t *Task) (err error) {
		comment.Text, err = chain.Comment(comment.Text, t.Comments)
		t.Comments++
		return err
	})
	return comment, err
}

// Claim takes a task for a while, or renews the caller's lease.
func (b *Board) Claim(ctx context.Context, by identity.Principal, id string, lease time.Duration) (Task, error) {
	if lease > maxLease {
		return Task{}, fault.New(fault.Limit, "the lease is longer than the limit of %d days", maxLease/(24*time.Hour)).Hint("take a shorter one, and claim again before it ends")
	}
	return b.claim(ctx, by, id, lease, 0)
}

func (b *Board) claim(ctx context.Context, by identity.Principal, id string, lease time.Duration, attempt int) (Task, error) {
	return b.change(ctx, by, id, &Operation{Kind: KindClaim}, func(t *Task) error {
		now := time.Now().UTC()
		holder := t.Holder(now)
		anotherRun := t.Claimed(now) && t.Claim.Run != "" && by.Run != "" && t.Claim.Run != by.Run
		switch {
		case t.State != Open:
		case holder != "" && holder != by.Name:
			return t.taken(now).Hint("`task list {repo}` shows which tasks have no assignee")
		case anotherRun && !b.gaveUp(t.Claim):
			return t.taken(now).Hint("`run show {repo} %s` shows how far that got; `task assign {repo} %s` frees the task", t.Claim.Run, t.ID)
		}
		t.Claim = Claim{By: by.Name, Run: by.Run, Attempt: attempt, Until: now.Add(lease)}
		return t.mustBeOpen()
	})
}

// gaveUp reports whether the run with a claim has ended with no result. It reads the record itself, since package runs imports this one.
func (b *Board) gaveUp(claim Claim) bool {
	var last struct {
		Run struct {
			State   string
			Attempt int
		}
	}
	err := refs.ReadRecord(b.repo, b.repo.Snapshot().Get(runsPrefix+claim.Run), runVersion, &last)
	return err == nil && last.Run.Attempt >= claim.Attempt && (last.Run.State == "failed" || last.Run.State == "cancelled")
}

// Assign gives a task to someone or, with an empty name, frees it. attempts is as in [Task].
func (b *Board) Assign(ctx context.Context, by identity.Principal, id, assignee string, attempts int) (Task, error) {
	return b.change(ctx, by, id, &Operation{Kind: KindAssign}, func(t *Task) error {
		err := t.mayDecide(b.repo.Snapshot(), by.Profile)
		if t.Assigned != assignee || attempts > t.Attempts { // those that have begun stay rivals
			t.Attempts = attempts
		}
		t.Assigned = assignee
		if t.Claim.By != assignee {
			t.Claim = Claim{}
		}
		return err
	})
}

// Close ends a task.
func (b *Board) Close(ctx context.Context, by identity.Principal, id string) (Task, error) {
	return b.change(ctx, by, id, &Operation{Kind: KindClose}, func(t *Task) error {
		err := t.mayDecide(b.repo.Snapshot(), by.Profile)
		t.close(by, "")
		return err
	})
}

// Reopen undoes a close.
func (b *Board) Reopen(ctx context.Context, by identity.Principal, id string) (Task, error) {
	return b.change(ctx, by, id, &Operation{Kind: KindReopen}, func(t *Task) error {
		if t.State == Open {
			return fault.New(fault.Conflict, "task %s is already open", t.ID).Hint("`task claim {repo} %s` takes it", t.ID)
		}
		t.reopen()
		return nil
	})
}

// Link finds a task for a Place to close, if the caller could close it themselves.
func (b *Board) Link(by identity.Principal, id string) (Task, error) {
	t, err := b.Find(id)
	if err != nil {
		return t, err
	}
	return t, t.mayDecide(b.repo.Snapshot(), by.Profile)
}

// Work is a Place that was linked to a task.
type Work struct {
	ID, Name string
	Authors  []identity.Profile // its owner, and whoever has pushed to it
}

// soundAt is the zero Task for one that is missing or damaged, which must not keep a Place from landing.
func (b *Board) soundAt(at *refs.Snapshot, id string) (Task, error) {
	tip := at.Get(refPrefix + id)
	if tip.IsZero() {
		return Task{}, nil
	}
	op, err := ReadOperation(b.repo, tip)
	if b.repo.NoteDamage(refPrefix+id, err) != nil {
		return Task{}, nil //nolint:nilerr // the damage has been noted
	}
	return op.Task, err
}

// Closing returns the updates that close a task within a Place's promotion: none if it is not open.
// A task that has since passed to someone else stays open, with a comment that says so.
func (b *Board) Closing(at *refs.Snapshot, objects *refs.Quarantine, by identity.Principal, id string, place Work) ([]refs.Update, error) {
	t, err := b.soundAt(at, id)
	if err != nil || t.State != Open {
		return nil, err
	}
	next := Operation{Kind: KindClose}
	if slices.ContainsFunc(place.Authors, func(author identity.Profile) bool { return t.mayDecide(at, author) == nil }) {
		t.close(by, place.ID)
	} else {
		t.Comments++
		next = Operation{Kind: KindComment, Text: fmt.Sprintf("The Place `%s` has landed. This task stays open, because it has passed to %s.", place.Name, t.Holder(time.Now()))}
	}
	update, err := t.record(at, objects, by, next)
	return []refs.Update{update}, err
}

// Reopening returns the updates that open a task again within the revert of a Place: none unless that Place closed it.
// The task is then nobody's, or its agent would start at once on the work that has just been taken back.
func (b *Board) Reopening(at *refs.Snapshot, objects *refs.Quarantine, by identity.Principal, id, place string) ([]refs.Update, error) {
	t, err := b.soundAt(at, id)
	if err != nil || t.State != Closed || t.Place != place {
		return nil, err
	}
	t.reopen()
	t.Assigned, t.Attempts = "", 0
	update, err := t.record(at, objects, by, Operation{Kind: KindReopen})
	return []refs.Update{update}, err
}

func (b *Board) change(ctx context.Context, by identity.Principal, id string, op *Operation, edit func(*Task) error) (Task, error) {
	if op.ID == "" && by.Once != "" {
		op.ID, op.Time = by.Once, time.Now().UTC()
	}
	return chain.Retry(func() (Task, error) {
		t, err := b.Find(id)
		if err == nil && by.Once != "" {
			ops, err := OperationsOf(b.repo, refs.Update{Ref: refPrefix + t.ID, New: t.tip})
			if err != nil || slices.ContainsFunc(ops, func(done Operation) bool { return done.ID == by.Once }) {
				return t, err
			}
		}
		if err == nil {
			err = edit(&t)
		}
		if err == nil {
			err = b.commit(ctx, by, &t, *op)
		}
		return t, err
	})
}

func (b *Board) commit(ctx context.Context, by identity.Principal, t *Task, op Operation) error {
	objects := b.repo.NewQuarantine()
	defer objects.Close()
	update, err := t.record(b.repo.Snapshot(), objects, by, op)
	if err != nil {
		return err
	}
	texts := []jailer.Text{{What: "comment", Value: op.Text}}
	if op.Kind == KindOpen {
		texts = []jailer.Text{{What: "title", Value: t.Title}, {What: "body", Value: op.Text}}
	}
	_, err = b.jail.Admit(ctx, refs.Transaction{Kind: "task-" + op.Kind, Actor: by.Actor, Updates: []refs.Update{update}, Objects: objects, Receipt: by.Receipt}, texts...)
	return err
}

func (t *Task) close(by identity.Principal, place string) {
	if !t.Claimed(time.Now()) {
		t.Claim = Claim{}
	}
	t.State, t.ClosedBy, t.Place = Closed, by.Name, place
}

func (t *Task) reopen() { t.State, t.Claim, t.ClosedBy, t.Place = Open, Claim{}, "", "" }

func (t *Task) mustBeOpen() error {
	if t.State == Open {
		return nil
	}
	return fault.New(fault.Conflict, "task %s has been closed by %s", t.ID, t.ClosedBy).Hint("`task reopen {repo} %s` opens it again", t.ID)
}

// mayDecide keeps one writer from taking a task out of another's hands.
func (t *Task) mayDecide(at *refs.Snapshot, by identity.Profile) error {
	now := time.Now()
	if holder := t.Holder(now); t.State == Open && holder != "" && holder != by.Name && t.Author != by.Name && !by.Maintainer {
		return t.taken(now).Hint("ask them, the task's author or %s", at.Home().Maintainer())
	}
	return t.mustBeOpen()
}

func (t *Task) taken(now time.Time) *fault.Error {
	if t.Claimed(now) {
		holder := t.Claim.By
		if t.Claim.Run != "" {
			holder += " in run " + t.Claim.Run
		}
		return fault.New(fault.Conflict, "task %s is claimed by %s until %s", t.ID, holder, t.Claim.Until.Format(time.RFC3339))
	}
	return fault.New(fault.Conflict, "task %s is assigned to %s", t.ID, t.Assigned)
}
