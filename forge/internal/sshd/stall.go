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

	mu            sync.Mutex
	timer         *time.Timer // nil until the command asks to be watched
	inputToo      bool
	reads, writes int // that wait
}

func (w *stallWatch) start(inputToo bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inputToo, w.timer = inputToo, time.AfterFunc(w.limit, w.abort)
	w.timer.Stop()
}

// count notes that reads and writes have begun or ended.
func (w *stallWatch) count(reads, writes int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch w.reads, w.writes = w.reads+reads, w.writes+writes; {
	case w.timer == nil:
	case w.writes > 0 || w.reads > 0 && w.inputToo:
		w.timer.Reset(w.limit)
	default:
		w.timer.Stop()
	}
}
