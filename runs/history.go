package runs

import (
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/pass"
)

// History reads what a run has done from its records.
type History struct{ repo *journal.Repo }

// History has no effects.
func (m *Manager) History() History { return History{m.repo.Repo} }

// Steps lists the steps that count for a run, oldest first.
func (h History) Steps(v View) ([]Record, error) {
	if v.Run.Steps == 0 {
		return nil, nil
	}
	replay, err := journal.ReadReplay(h.repo.Git, v.ID, 0)
	if err != nil {
		return nil, h.repo.Git.NameDamage(RefPrefix+v.Run.ID, err)
	}
	return replay.Steps, nil
}

// Step finds a step by NAME, NAME#OCCURRENCE or its commit.
func (h History) Step(v View, name string) (Record, error) {
	steps, err := h.Steps(v)
	if err != nil {
		return Record{}, err
	}
	for _, kinds := range [][]journal.StepKind{{StepCommand}, {journal.StepSleep, journal.StepWait, journal.StepWrite}} {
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
	return Record{}, fault.New(fault.NotFound, "the run %s has no step %.200q", v.Run.ID, jailer.Mask(name)).Hint("`run show %s %s` lists its steps", h.repo.Name, v.Run.ID)
}

// Attempt returns a run as one of its attempts ended.
func (h History) Attempt(v View, attempt int) (View, error) {
	if attempt > v.Run.Attempt {
		return v, fault.New(fault.NotFound, "the run has no attempt %d", attempt).Hint("its latest is %d", v.Run.Attempt)
	}
	for r, err := range Records(h.repo.Git, v.ID) {
		if attempt == v.Run.Attempt {
			break
		}
		if err != nil || r.Run.Attempt == attempt {
			return View{Record: r}, err
		}
	}
	return v, nil
}

// ClosingWords is what a run's harness said last. It is empty for any other command.
func (h History) ClosingWords(v View) (string, error) {
	steps, err := h.Steps(v)
	if err != nil {
		return "", err
	}
	return pass.ClosingWords(h.repo.Git, steps)
}
