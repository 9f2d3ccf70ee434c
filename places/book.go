package places

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Book is the Places of one repository. It is safe for concurrent use.
type Book struct {
	Tasks *tasks.Board

	repo      *refs.Repo
	jail      *jailer.Jailer
	directory identity.Directory
	index     *chain.Index[Place]
	promoting sync.Mutex // promotions take turns, since each builds on the one before
	staff     Staff
	queue     queue
	checks    checkDesk
}

// NewBook reads nothing until it is first used. Checks and queued promotions wait for [Book.Start].
func NewBook(repo *refs.Repo, jail *jailer.Jailer, directory identity.Directory) *Book {
	b := &Book{
		Tasks: tasks.NewBoard(repo, jail), repo: repo, jail: jail, directory: directory, checks: newCheckDesk(),
		index: chain.NewIndex(repo, "places", func(tip object.ID) (Place, chain.Key, error) {
			op, err := readOperation(repo, tip)
			p := op.Place
			return p, chain.Key{ID: p.ID, Name: p.Name, State: string(p.State), Created: p.Created}, err
		}),
	}
	b.index.CommitsOf = func(p *Place) ([]object.ID, error) { return decidedCommits(repo.History(), p) }
	return b
}

// Find returns the Place with an ID, else the open one of that name, else the newest of that name.
func (b *Book) Find(name string) (Place, error) {
	_, p, err := b.find(name)
	return p, err
}

func (b *Book) find(name string) (*refs.Snapshot, Place, error) {
	at, p, err := b.index.Find(name)
	if p == nil && err == nil && at.ShortName(name) != name {
		at, p, err = b.index.Find(at.ShortName(name))
	}
	if p == nil || err != nil {
		return at, Place{}, cmp.Or[error](err, fault.New(fault.NotFound, "the repository has no Place named %q", jailer.Mask(name)).
			Hint("`place list {repo} --state all` shows them; `git push origin HEAD:NAME` opens one"))
	}
	return at, *p, nil
}

// List returns up to limit Places, newest first. An empty state means any.
func (b *Book) List(state State, limit int) ([]Place, error) {
	shared, err := b.index.List(string(state), limit)
	list := make([]Place, len(shared))
	for i, p := range shared {
		list[i] = *p
	}
	return list, err
}

// Select returns up to limit of the open Places that keep accepts, newest first. keep must not change them.
func (b *Book) Select(limit int, keep func(*Place) bool) (list []Place, err error) {
	_, open, err := b.index.Opened()
	for _, p := range open {
		if len(list) < limit && keep(p) {
			list = append(list, *p)
		}
	}
	return list, err
}

// amend adds an operation that moves no branch. edit makes it, and leaves the Place as it will stand.
func (b *Book) amend(ctx context.Context, by identity.Principal, name string, edit func(*Place) (Operation, error)) (Place, error) {
	return chain.Retry(func() (Place, error) {
		at, p, err := b.find(name)
		if err != nil {
			return p, err
		}
		op, err := edit(&p)
		if err != nil || op.Kind == "" {
			return p, err
		}
		if at.Follows() && slices.Contains(homeOnly, op.Kind) {
			return p, at.AtHome(op.Kind)
		}
		objects := b.repo.NewQuarantine()
		defer objects.Close()
		update, err := p.record(at, objects, by, op)
		if err == nil {
			_, err = b.jail.Admit(ctx, refs.Transaction{Kind: op.Kind, Actor: by.Actor, Updates: []refs.Update{update}, Objects: objects, Receipt: by.Receipt}, op.texts()...)
		}
		return p, err
	})
}

func mustBeOpen(p Place) error {
	switch p.State {
	case Promoted:
		return fault.New(fault.Conflict, "the Place %s has already been promoted, as commit %s", p.Name, p.Commit.Short()).
			Hint("push the branch again to open a new Place")
	case Discarded:
		return fault.New(fault.Conflict, "the Place %s has been discarded", p.Name).Hint("`place restore {repo} %s` opens it again", p.Name)
	}
	return nil
}
