package places

import (
	"context"
	"errors"
	"fmt"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/tasks"
)

// AttemptAt returns a Place's task, if the Place is one of several attempts at that.
func AttemptAt(s *Store, p *Place) (_ tasks.Task, ok bool) {
	if p.Task == "" {
		return tasks.Task{}, false
	}
	t, err := s.Tasks.Find(p.Task) // a damaged task must not keep its Place from landing
	return t, err == nil && t.Attempts > 1 && t.Assigned == p.Owner
}

// CheckAttempt refuses an attempt at a task that another has done.
func CheckAttempt(s *Store, p *Place) error {
	if t, ok := AttemptAt(s, p); ok && t.Place != "" && t.Place != p.ID {
		return fault.New(fault.Conflict, "another attempt at the task %s has been promoted", t.ID).
			Hint("to land this one too, open a copy with `place create {repo} NAME --from %s`", p.Head)
	}
	return nil
}

// discardAttempts discards those that [CheckAttempt] refuses. It goes by their state, so a crash cannot leave one open.
func discardAttempts(ctx context.Context, s *Store) error {
	at, open, err := s.Opened()
	if err != nil || at.Follows() || s.Repo.Writable() != nil {
		return err
	}
	forge := identity.Forge(s.forge)
	forge.MayRevise = func(context.Context, string, string) (bool, error) { return true, nil }
	for _, p := range open {
		if CheckAttempt(s, p) != nil {
			_, discardErr := s.Discard(ctx, forge, p.ID, fmt.Sprintf("Another attempt at the task %s was promoted.", p.Task), "")
			err = errors.Join(err, discardErr)
		}
	}
	return err
}
