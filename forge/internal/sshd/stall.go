package sshd

import (
	"sync"
	"time"
)

// stallWatch notices a command that waits for its client, and has moved nothing either way for too long.
// Keepalives cannot: ssh answers them whatever the program behind it does.
type stallWatch struct {
	limit time.Duration
	abort func()

	mu      sync.Mutex
	timer   *time.Timer // nil until the command asks to be watched
	waiting int         // reads and writes
}

func (w *stallWatch) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(w.limit, w.abort)
	w.timer.Stop()
}

// count notes that a read or a write has begun or ended.
func (w *stallWatch) count(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch w.waiting += change; {
	case w.timer == nil:
	case w.waiting > 0:
		w.timer.Reset(w.limit)
	default:
		w.timer.Stop()
	}
}
