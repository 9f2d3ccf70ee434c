package journal

import (
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
)

// Replay is what a run's records add up to: the steps that a pass replays, and the events that it has yet to take.
type Replay struct {
	Steps, Events []Record // oldest first

	byKey map[StepKey]int
}

// ReadReplay reads up to limit of a chain's latest records or, given 0, all.
func ReadReplay(src object.Source, tip object.ID, limit int) (*Replay, error) {
	var records []Record
	for r, err := range Records(src, tip) {
		if err != nil {
			return nil, err
		}
		if records = append(records, r); len(records) == limit {
			break
		}
	}
	p := &Replay{}
	for _, r := range slices.Backward(records) {
		p.add(r)
	}
	return p, nil
}

func (p *Replay) add(r Record) {
	switch {
	case r.Kind == KindStart:
		p.Events = nil // they were sent to the run that this one is forked from
		if r.Event != nil {
			p.Events = append(p.Events, r)
		}
	case r.Kind == KindRetry:
		steps := p.Steps
		p.Steps, p.byKey = nil, nil
		for _, earlier := range steps {
			if earlier.Step.ExitCode == 0 {
				p.put(earlier)
			}
		}
	case r.Event != nil:
		p.Events = append(p.Events, r)
	case r.Step != nil:
		p.put(r)
		if r.Step.Event != 0 {
			p.take(r.Step.Event)
		} else if r.Step.Turn != nil {
			p.take(r.Step.Turn.Heard...)
		}
	}
}

func (p *Replay) take(numbers ...int) {
	p.Events = slices.DeleteFunc(p.Events, func(e Record) bool { return slices.Contains(numbers, e.Event.Number) })
}

func (p *Replay) put(r Record) {
	if at, known := p.byKey[r.Step.StepKey]; known {
		p.Steps[at] = r
		return
	}
	if p.byKey == nil {
		p.byKey = map[StepKey]int{}
	}
	p.byKey[r.Step.StepKey], p.Steps = len(p.Steps), append(p.Steps, r)
}

// Step finds the record of a step.
func (p *Replay) Step(key StepKey) (Record, bool) {
	if at, known := p.byKey[key]; known {
		return p.Steps[at], true
	}
	return Record{}, false
}

// Event returns the oldest event of a name that came in time, or nil. A zero deadline is none.
func (p *Replay) Event(name string, deadline time.Time) *Event {
	for _, r := range p.Events {
		if r.Event.Name == name && (deadline.IsZero() || !r.Time.After(deadline)) {
			return r.Event
		}
	}
	return nil
}
