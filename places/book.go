package places

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxAttempts bounds how often work is redone because another transaction came first.
const maxAttempts = 50

// Book is the Places of one repository. It is safe for concurrent use.
type Book struct {
	repo      *refs.Repo
	jail      *jailer.Jailer
	directory Directory
	promoting sync.Mutex // promotions take turns, since each builds on the one before

	// The index follows the ledger, and is brought up to date by whoever reads it.
	mu     sync.Mutex
	at     *refs.Snapshot
	byID   map[string]*Place
	open   map[string]*Place // by name
	newest map[string]*Place // by name
	oldest []*Place          // first
}

// NewBook reads nothing until it is first used.
func NewBook(repo *refs.Repo, jail *jailer.Jailer, directory Directory) *Book {
	return &Book{repo: repo, jail: jail, directory: directory, byID: map[string]*Place{}, open: map[string]*Place{}, newest: map[string]*Place{}}
}

// read calls look while the index agrees with the snapshot that it returns.
func (b *Book) read(look func()) (*refs.Snapshot, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.repo.Snapshot()
	tips, err := b.changedTips(now)
	if err != nil {
		return nil, err
	}
	changed := make([]Place, 0, len(tips))
	for tip := range tips {
		op, err := readOperation(b.repo, tip)
		if err != nil {
			return nil, err
		}
		changed = append(changed, op.Place)
	}
	slices.SortFunc(changed, func(x, y Place) int { return byAge(&x, &y) })
	for _, p := range changed {
		b.index(p)
	}
	b.at = now
	look()
	return now, nil
}

func byAge(x, y *Place) int { return cmp.Or(x.Created.Compare(y.Created), cmp.Compare(x.ID, y.ID)) }

func (b *Book) changedTips(now *refs.Snapshot) (map[object.ID]bool, error) {
	tips := map[object.ID]bool{}
	if b.at == nil {
		for _, tip := range now.Under(refPrefix) {
			tips[tip] = true
		}
		return tips, nil
	}
	for entry, err := range b.repo.EntriesAfter(b.at.Seq(), now) {
		if err != nil {
			return nil, err
		}
		for _, u := range entry.Updates {
			if strings.HasPrefix(u.Ref, refPrefix) {
				tips[now.Get(u.Ref)] = true
			}
		}
	}
	return tips, nil
}

func (b *Book) index(p Place) {
	known := b.byID[p.ID]
	if known == nil {
		known = &p
		at, _ := slices.BinarySearchFunc(b.oldest, known, byAge)
		b.byID[p.ID], b.oldest = known, slices.Insert(b.oldest, at, known)
	}
	*known = p
	if rival := b.newest[p.Name]; rival == nil || byAge(rival, known) < 0 {
		b.newest[p.Name] = known
	}
	if p.State == Open {
		b.open[p.Name] = known
	} else if b.open[p.Name] == known {
		delete(b.open, p.Name)
	}
}

// Find returns the open Place of a name, else the newest of that name, else the one with that ID.
func (b *Book) Find(name string) (Place, error) {
	_, p, err := b.find(name)
	return p, err
}

func (b *Book) find(name string) (*refs.Snapshot, Place, error) {
	var p Place
	at, err := b.read(func() {
		if found := cmp.Or(b.open[name], b.newest[name], b.byID[name]); found != nil {
			p = *found
		}
	})
	if err == nil && p.ID == "" {
		err = fault.New(fault.NotFound, "the repository has no Place named %q", jailer.Mask(name)).
			Hint("`place list REPO --state all` shows them; `git push origin HEAD:NAME` opens one")
	}
	return at, p, err
}

// List returns up to limit Places, newest first. An empty state means any.
func (b *Book) List(state State, limit int) (list []Place, err error) {
	_, err = b.read(func() {
		candidates := b.oldest
		if state == Open {
			candidates = make([]*Place, 0, len(b.open))
			for _, p := range b.open {
				candidates = append(candidates, p)
			}
			slices.SortFunc(candidates, byAge)
		}
		for i := len(candidates) - 1; i >= 0 && len(list) < limit; i-- {
			if state == "" || candidates[i].State == state {
				list = append(list, *candidates[i])
			}
		}
	})
	return list, err
}

func mustBeOpen(p Place) error {
	switch p.State {
	case Promoted:
		return fault.New(fault.Conflict, "the Place %s has already been promoted, as commit %s", p.Name, p.Commit.Short()).
			Hint("push the branch again to open a new Place")
	case Discarded:
		return fault.New(fault.Conflict, "the Place %s has been discarded", p.Name).Hint("`place restore REPO %s` opens it again", p.Name)
	}
	return nil
}

// retry repeats an attempt that lost a race for the ledger.
func retry[T any](attempt func() (T, error)) (result T, err error) {
	for range maxAttempts {
		if result, err = attempt(); !errors.Is(err, refs.ErrStale) {
			break
		}
	}
	return result, err
}
