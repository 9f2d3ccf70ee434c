package egress

import (
	"slices"
	"sync"
)

// An Outcome is what became of a request.
type Outcome string

// The outcomes.
const (
	Reached Outcome = "reached"
	Refused Outcome = "refused"
	Failed  Outcome = "failed" // allowed, but the host did not answer
)

// A Visit counts the requests to one host that had one outcome. A tunnel is one request.
type Visit struct {
	Host    string  `json:"host"` // with its port, or "(others)"
	Outcome Outcome `json:"outcome"`
	Count   int     `json:"count"`
}

// otherHosts stands for all hosts past the first maxHosts with an outcome. Each outcome has its own
// room, so that a flood of refusals cannot hide what was reached.
const (
	otherHosts = "(others)"
	maxHosts   = 100
)

type record struct {
	mu     sync.Mutex
	visits []Visit
}

func (r *record) add(host string, outcome Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	listed := 0
	for i, visit := range r.visits {
		if visit.Outcome != outcome {
			continue
		}
		if visit.Host == host || visit.Host == otherHosts {
			r.visits[i].Count++
			return
		}
		listed++
	}
	if listed == maxHosts {
		host = otherHosts
	}
	r.visits = append(r.visits, Visit{host, outcome, 1})
}

// Visits returns what has been asked for so far, in the order of first request. The hosts are
// valid names or addresses, but the command chose them, so they may spell out a secret.
func (p *Proxy) Visits() []Visit {
	p.record.mu.Lock()
	defer p.record.mu.Unlock()
	return slices.Clone(p.record.visits)
}
