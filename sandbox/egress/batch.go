package egress

import (
	"bufio"
	"net"
	"sync"
	"time"
)

const (
	maxBatch   = 128 << 10
	maxDelay   = time.Millisecond
	fullRecord = 16 << 10 // of TLS. More is likely to follow one at once.
)

// batched joins the records of a download, which TLS writes one by one. Each write to a sandbox wakes several goroutines,
// which costs more than encrypting a record. A shorter write is sent at once, and none waits longer than maxDelay.
type batched struct {
	net.Conn

	mu    sync.Mutex
	out   *bufio.Writer // which remembers an error
	timer *time.Timer
}

func newBatched(conn net.Conn) *batched {
	b := &batched{Conn: conn, out: bufio.NewWriterSize(conn, maxBatch)}
	b.timer = time.AfterFunc(maxDelay, b.flush)
	return b
}

func (b *batched) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n, err := b.out.Write(p)
	switch {
	case err == nil && n < fullRecord:
		err = b.out.Flush()
	case b.out.Buffered() <= n: // a batch has begun
		b.timer.Reset(maxDelay)
	}
	return n, err
}

func (b *batched) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.out.Flush() // the next write says so
}

// SetWriteDeadline does nothing. TLS sets one as it closes, which would drop the last batch of a slow reader.
func (*batched) SetWriteDeadline(time.Time) error { return nil }

// Close ends the connection once all that was written has been sent.
func (b *batched) Close() error {
	go func() {
		b.flush()
		b.Conn.Close()
	}()
	return b.SetReadDeadline(time.Now())
}
