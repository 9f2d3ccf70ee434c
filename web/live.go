package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	// changeGap makes a burst of changes cost each open page one refresh.
	changeGap = 400 * time.Millisecond
	// keepAlive is shorter than the idle time of common proxies.
	keepAlive = 25 * time.Second
)

const refreshHeader = "Bailey-Refresh"

// refreshing reports whether live.js asks, which takes only the live regions of a page.
func (v *visit) refreshing() bool { return v.request.Header.Get(refreshHeader) != "" }

// changes numbers the states of the forge, so that a page misses nothing that happens after
// it is rendered and before it starts to listen.
type changes struct {
	changed func() <-chan struct{}

	mu      sync.Mutex
	version int64
	next    <-chan struct{}
}

func newChanges(changed func() <-chan struct{}) *changes {
	return &changes{changed: changed, version: time.Now().UnixMicro(), next: changed()}
}

// now returns the present version, and a channel that is closed when it has passed.
func (c *changes) now() (string, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.next:
		c.version, c.next = c.version+1, c.changed()
	default:
	}
	return strconv.FormatInt(c.version, 36), c.next
}

// streamChanges sends an event whenever the forge has changed. The event says nothing else: the page
// asks for itself again, with its viewer's rights.
func streamChanges(v *visit) error {
	if !v.signedIn() || v.request.Method != http.MethodGet {
		return v.echo.NoContent(http.StatusNoContent) // which tells a browser not to try again
	}
	return v.session.Listen(v.ctx(), func(ctx context.Context) error {
		w := v.response
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		for seen := cmp.Or(v.request.Header.Get("Last-Event-ID"), v.query("since")); ctx.Err() == nil; {
			version, next := v.site.changes.now()
			event, pause := ":\n\n", keepAlive
			if version != seen {
				event, seen, pause, next = fmt.Sprintf("id: %s\ndata: changed\n\n", version), version, changeGap, nil
			}
			_, _ = w.Write([]byte(event)) // a failure ends the context
			w.Flush()
			select {
			case <-next:
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
		return nil
	})
}
