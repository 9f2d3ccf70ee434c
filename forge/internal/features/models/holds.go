package models

import (
	"sync"

	"github.com/bailey-forge/bailey/runs"
)

// holds keeps the calls of many runs from passing a cap together. A call's cost is known only at its end, so each
// holds the most that it may cost, and one that might not fit waits until it is alone. The zero value is ready.
type holds struct {
	mu       sync.Mutex
	byModel  map[string]runs.Money
	released chan struct{}
}

// nextRelease is closed when a call ends. Ask for it before reading what is left of a cap.
func (h *holds) nextRelease() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released == nil {
		h.byModel, h.released = map[string]runs.Money{}, make(chan struct{})
	}
	return h.released
}

// take returns nil if the call must wait for next, or if a call has ended since left was read.
func (h *holds) take(model string, most, left runs.Money, next <-chan struct{}) (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held := h.byModel[model]; next != h.released || held > 0 && held+most > left {
		return nil
	}
	h.byModel[model] += most
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.byModel[model] -= most; h.byModel[model] == 0 {
			delete(h.byModel, model)
		}
		close(h.released)
		h.released = make(chan struct{})
	}
}
