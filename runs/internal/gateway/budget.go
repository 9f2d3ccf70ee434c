package gateway

import (
	"context"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	bytesPerToken = 4         // where a provider reports no usage
	longestReply  = 128 << 10 // tokens set aside for a reply that is under way
)

const raiseBudget = "go on from its recorded steps with `run retry {repo} %s --budget TOKENS`"

// Tokens is what calls have cost.
type Tokens struct {
	Input     int `json:"input"`
	Cached    int `json:"cached,omitempty"` // the part of Input that was read from the provider's cache
	Output    int `json:"output"`
	Calls     int `json:"calls"`
	Estimated int `json:"estimated,omitempty"` // the calls whose cost the provider did not report

	Cost     Money `json:"cost,omitempty"`     // at the prices that held when each call was made
	Unpriced int   `json:"unpriced,omitempty"` // the tokens that Cost leaves out, since their model had no price
}

// Total is what counts against a budget.
func (t Tokens) Total() int { return t.Input + t.Output }

// Plus adds two costs.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Cached + u.Cached, t.Output + u.Output, t.Calls + u.Calls, t.Estimated + u.Estimated, t.Cost + u.Cost, t.Unpriced + u.Unpriced}
}

// Minus is what has been spent since an earlier count.
func (t Tokens) Minus(u Tokens) Tokens {
	return t.Plus(Tokens{-u.Input, -u.Cached, -u.Output, -u.Calls, -u.Estimated, -u.Cost, -u.Unpriced})
}

// account admits calls while a budget lasts. A call's cost is known only at its end, so each holds
// the most that it may cost, and one that might not fit waits until it is alone.
type account struct {
	run    string
	budget int // zero for none

	mu       sync.Mutex
	spent    Tokens
	held     int
	released chan struct{}
}

// A tab is one admitted call.
type tab struct {
	*account
	hold    int
	left    int // of the budget, when it was admitted
	charged Tokens
}

func (a *account) admit(ctx context.Context, hold int) (*tab, error) {
	for {
		a.mu.Lock()
		left, released := a.budget-a.spent.Total(), a.released
		if a.budget == 0 || a.held+hold <= left || a.held == 0 && left > 0 {
			a.held += hold
			a.mu.Unlock()
			return &tab{account: a, hold: hold, left: left}, nil
		}
		a.mu.Unlock()
		if left <= 0 {
			return nil, a.spentAll()
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (a *account) spentAll() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return fault.New(fault.Limit, "the run has spent its budget: %d of %d tokens", a.spent.Total(), a.budget).Hint(raiseBudget, a.run)
}

// cutOff is for a reply that stopped short of the budget's cap, as providers may.
func (a *account) cutOff(capped int) error {
	return fault.New(fault.Limit, "the reply was cut off, with %d tokens left for it of the run's budget of %d", capped, a.budget).Hint(raiseBudget, a.run)
}

// charge sets the call's cost so far.
func (t *tab) charge(cost Tokens) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spent, t.charged = t.spent.Plus(cost.Minus(t.charged)), cost
}

func (t *tab) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held -= t.hold
	close(t.released)
	t.released = make(chan struct{})
}
