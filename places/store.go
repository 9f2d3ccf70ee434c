package places

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/tail"
)

// longestRest is short, since one damaged stack must not keep the others waiting.
const longestRest = 5 * time.Second

// Config is what a [Store] and the packages that work on one need of a repository.
type Config struct {
	Repo      *refs.Repo
	Jailer    *jailer.Jailer
	Directory identity.Directory
	Log       *slog.Logger // may be nil
	// Members lists the humans in a group. Only a policy with code_owners needs it.
	Members func(ctx context.Context, group string) ([]string, error)
}

// Store holds the Places of one repository. It is safe for concurrent use.
type Store struct {
	Config
	Tasks   *tasks.Board
	Notices *Notices

	forge      refs.Signer
	keyring    identity.Keyring // a held push is released in its pusher's name
	index      *chain.Index[Place]
	histories  histories
	restacking sync.Mutex
}

// NewStore reads nothing until it is first used. What can sign is apart from the Config, which every user of the Store can read.
func NewStore(config Config, forge refs.Signer, keyring identity.Keyring) *Store {
	repo := config.Repo
	read := func(tip object.ID) (Place, chain.Key, error) {
		op, err := ReadOperation(repo, tip)
		p := op.Place
		return p, chain.Key{ID: p.ID, Name: p.Name, State: string(p.State), Created: p.Created}, err
	}
	commits := func(p *Place) ([]object.ID, error) { return decidedCommits(repo.History(), p) }
	return &Store{Config: config, forge: forge, keyring: keyring, Notices: &Notices{repo: repo, jail: config.Jailer, forge: forge},
		Tasks: tasks.NewBoard(repo, config.Jailer), index: chain.NewIndex(repo, "places", read, commits)}
}

// Start keeps the indexes of Places and tasks close to the ledger, so that no reader finds them far behind.
// It also keeps stacks in order, and discards the attempts that have lost. stop saves the indexes for the next start.
func (s *Store) Start() (stop func()) {
	saved := s.Repo.Snapshot().Seq() / chain.SaveEvery
	stopFollowing := tail.Start(context.Background(), tail.Config{Repo: s.Repo, Step: func(_ context.Context, at *refs.Snapshot) (time.Time, error) {
		if due := at.Seq() / chain.SaveEvery; due > saved {
			saved = due
			_, _ = s.Tasks.List(tasks.Open, 0) // whoever needs an index gets its error
			_, _ = s.List(Open, 0)
		}
		return time.Time{}, nil
	}})
	stopRestacking := tail.Start(context.Background(), tail.Config{
		Repo: s.Repo,
		Step: func(ctx context.Context, _ *refs.Snapshot) (time.Time, error) {
			return time.Time{}, errors.Join(restack(ctx, s), closeProtected(ctx, s), discardAttempts(ctx, s))
		},
		Failed: func(err error, failures int) time.Duration {
			if failures == 1 && s.Log != nil {
				s.Log.Error("cannot bring stacks, targets and attempts up to date", "error", err)
			}
			return min(time.Duration(failures)*time.Second, longestRest)
		},
	})
	return sync.OnceFunc(func() {
		stopRestacking()
		stopFollowing()
		s.index.Close()
		s.Tasks.Stop()
	})
}

// Find returns the Place with an ID, else the open one of that name, else the newest of that name.
func (s *Store) Find(name string) (Place, error) {
	_, p, err := s.findAt(name)
	return p, err
}

// findAt is [Store.Find], and also returns the snapshot in which it looked.
func (s *Store) findAt(name string) (*refs.Snapshot, Place, error) {
	at, p, err := s.index.Find(name)
	if p == nil && err == nil && at.ShortName(name) != name {
		at, p, err = s.index.Find(at.ShortName(name))
	}
	if err != nil {
		return at, Place{}, err
	}
	if p == nil {
		return at, Place{}, fault.New(fault.NotFound, "the repository has no Place named %q", jailer.Mask(name)).
			Hint("`place list {repo} --state all` shows them; `git push origin HEAD:NAME` opens one")
	}
	return at, *p, nil
}

// FindOpen is [Store.Find] for a Place that must pass [Place.CheckOpen]. It also returns the snapshot in which it looked.
func (s *Store) FindOpen(name, seen string) (*refs.Snapshot, Place, error) {
	at, p, err := s.findAt(name)
	if err != nil {
		return at, p, err
	}
	return at, p, p.CheckOpen(seen)
}

// List returns up to limit Places, newest first. An empty state means any.
func (s *Store) List(state State, limit int) ([]Place, error) {
	return s.index.List(string(state), limit)
}

// Opened lists all open Places, newest first. They are shared with the index, and must not be changed.
func (s *Store) Opened() (*refs.Snapshot, []*Place, error) { return s.index.Opened() }

// Select returns up to limit of the open Places that keep accepts, newest first. keep must not change them.
func (s *Store) Select(limit int, keep func(*Place) bool) (list []Place, err error) {
	_, open, err := s.index.Opened()
	for _, p := range open {
		if len(list) < limit && keep(p) {
			list = append(list, *p)
		}
	}
	return list, err
}

// Await returns a Place as soon as wanted accepts it.
func (s *Store) Await(ctx context.Context, id string, wanted func(Place) bool) (Place, error) {
	for {
		at, p, err := s.findAt(id)
		if err != nil || wanted(p) {
			return p, err
		}
		select {
		case <-at.Superseded():
		case <-ctx.Done():
			return p, context.Cause(ctx)
		}
	}
}

// Amend adds an operation that moves no branch. edit changes the Place and returns the operation,
// or one with no Kind to write nothing. It is called again if another transaction comes first.
func (s *Store) Amend(ctx context.Context, by identity.Principal, name string, edit func(*Place) (Operation, error)) (Place, error) {
	return s.AmendAll(ctx, by, name, func(p *Place) ([]Operation, error) {
		op, err := edit(p)
		if op.Kind == "" {
			return nil, err
		}
		return []Operation{op}, err
	})
}

// AmendAll is [Store.Amend] for any number of operations, which enter in one transaction.
func (s *Store) AmendAll(ctx context.Context, by identity.Principal, name string, edit func(*Place) ([]Operation, error)) (Place, error) {
	return chain.Retry(func() (Place, error) {
		at, p, err := s.findAt(name)
		if err != nil {
			return p, err
		}
		ops, err := edit(&p)
		if err != nil || len(ops) == 0 {
			return p, err
		}
		objects := s.Repo.NewQuarantine()
		defer objects.Close()
		tx, before := refs.Transaction{Actor: by.Actor, Objects: objects, Receipt: by.Receipt}, p.tip
		var texts []jailer.Text
		for i, op := range ops {
			if at.Follows() && slices.Contains(homeOnly, op.Kind) {
				return p, at.AtHome(op.Kind)
			}
			op.Joined = i > 0
			if _, err := p.Record(at, objects, by, op); err != nil {
				return p, err
			}
			tx.Kind, texts = op.Kind, append(texts, op.texts()...)
		}
		tx.Updates = []refs.Update{{Ref: RefPrefix + p.ID, Old: before, New: p.tip}}
		_, err = s.Jailer.Admit(ctx, tx, texts...)
		return p, err
	})
}
