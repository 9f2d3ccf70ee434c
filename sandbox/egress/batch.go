package egress

import (
	"net"
	"sync"
	"time"
)

const maxBatch = 256 << 10

// batched sends what is written to a connection in the background, and joins what comes meanwhile into one write.
// TLS writes each record by itself, and each write to a sandbox costs two changes of goroutine.
type batched struct {
	net.Conn

	changed *sync.Cond // its lock guards the rest
	queued  []byte
	err     error // net.ErrClosed once it is closed
}

func newBatched(conn net.Conn) *batched {
	b := &batched{Conn: conn, changed: sync.NewCond(new(sync.Mutex))}
	go b.send()
	return b
}

func (b *batched) Write(p []byte) (int, error) {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	for len(b.queued) >= maxBatch && b.err == nil {
		b.changed.Wait()
	}
	if b.err != nil {
		return 0, b.err
	}
	b.queued = append(b.queued, p...)
	b.changed.Broadcast()
	return len(p), nil
}

// SetWriteDeadline does nothing. TLS sets one in the past as it closes, which would drop what is still queued.
func (*batched) SetWriteDeadline(time.Time) error { return nil }

// Close ends the connection once all that was written has been sent.
func (b *batched) Close() error {
	b.fail(net.ErrClosed)
	return b.SetReadDeadline(time.Now())
}

func (b *batched) fail(err error) {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	b.err = err
	b.changed.Broadcast()
}

func (b *batched) send() {
	defer b.Conn.Close()
	for batch := b.take(nil); len(batch) > 0; batch = b.take(batch) {
		if _, err := b.Conn.Write(batch); err != nil {
			b.fail(err)
			return
		}
	}
}

// take waits for the next batch, and leaves the room of the last one for the one after.
func (b *batched) take(last []byte) (batch []byte) {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	for len(b.queued) == 0 && b.err == nil {
		b.changed.Wait()
	}
	batch, b.queued = b.queued, last[:0]
	b.changed.Broadcast()
	return batch
}
