package peering

import (
	"bufio"
	"context"
	"io"
	"sync"
)

// largeRequest is the size from which a peer's requests are held in memory one at a time.
const largeRequest = 1 << 20

// Intake reads the requests of peers, so that none fills the forge's memory by sending many large ones at once.
// Its zero value is ready for use.
type Intake struct {
	turns sync.Map // from a peer's fingerprint to a chan struct{}
}

// Read returns a request, and its pack. Call done once it is answered, whatever the error.
func (i *Intake) Read(ctx context.Context, fingerprint string, in io.Reader) (request Request, pack io.Reader, done func(), err error) {
	stored, _ := i.turns.LoadOrStore(fingerprint, make(chan struct{}, 1))
	turn, done := stored.(chan struct{}), func() {}
	counted := &metered{Reader: in, onLarge: func() error {
		select {
		case turn <- struct{}{}:
			done = func() { <-turn }
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}}
	buffered := bufio.NewReader(counted)
	err = readMessage(buffered, &request)
	counted.onLarge = nil // a pack goes to disk
	return request, buffered, done, err
}

// metered asks once before it reads past largeRequest.
type metered struct {
	io.Reader
	count   int
	onLarge func() error
}

func (m *metered) Read(p []byte) (int, error) {
	if m.count >= largeRequest && m.onLarge != nil {
		if err := m.onLarge(); err != nil {
			return 0, err
		}
		m.onLarge = nil
	}
	n, err := m.Reader.Read(p)
	m.count += n
	return n, err
}
