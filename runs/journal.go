package runs

import (
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
)

// journal is what a run's records add up to: the steps that a pass replays, and the events that it has yet to take.
type journal struct {
	steps  []Record
	byKey  map[StepKey]int
	events []Record
}

// readJournal reads up to limit of a chain's latest records.
func readJournal(src object.Source, tip object.ID, limit int) (*journal, error) {
	var records []Record
	for r, err := range Records(src, tip) {
		if err != nil {
			return nil, err
		}
		if records = append(records, r); len(records) == limit {
			break
		}
	}
	j := &journal{}
	for _, r := range slices.Backward(records) {
		j.add(r)
	}
	return j, nil
}

func (j *journal) add(r Record) {
	switch {
	case r.Kind == KindStart:
		j.events = nil // they were sent to the run that this one is forked from
		if r.Event != nil {
			j.events = append(j.events, r)
		}
	case r.Kind == KindRetry:
		steps := j.steps
		j.steps, j.byKey = nil, nil
		for _, earlier := range steps {
			if earlier.Step.ExitCode == 0 {
				j.put(earlier)
			}
		}
	case r.Event != nil:
		j.events = append(j.events, r)
	case r.Step != nil:
		j.put(r)
		if r.Step.Event != 0 {
			j.take(r.Step.Event)
		} else if r.Step.Turn != nil {
			j.take(r.Step.Turn.Heard...)
		}
	}
}

func (j *journal) take(numbers ...int) {
	j.events = slices.DeleteFunc(j.events, func(e Record) bool { return slices.Contains(numbers, e.Event.Number) })
}

func (j *journal) put(r Record) {
	if at, known := j.byKey[r.Step.StepKey]; known {
		j.steps[at] = r
		return
	}
	if j.byKey == nil {
		j.byKey = map[StepKey]int{}
	}
	j.byKey[r.Step.StepKey], j.steps = len(j.steps), append(j.steps, r)
}

func (j *journal) step(key StepKey) (Record, bool) {
	if at, known := j.byKey[key]; known {
		return j.steps[at], true
	}
	return Record{}, false
}

// event returns the oldest event of a name that came in time, or nil. A zero deadline is none.
func (j *journal) event(name string, deadline time.Time) *Event {
	for _, r := range j.events {
		if r.Event.Name == name && (deadline.IsZero() || !r.Time.After(deadline)) {
			return r.Event
		}
	}
	return nil
}
