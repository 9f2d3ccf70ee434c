package web

import (
	"cmp"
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
func (v *visit) refreshing() bool { return v.Request().Header.Get(refreshHeader) != "" }

// changes numbers the states of the forge, so that a page misses nothing that happens between
// its being made and its starting to listen.
type changes struct {
	changed func() <-chan struct{}

	mu      sync.Mutex
	version int64
	next    <-chan struct{}

	watchServer sync.Once
	stopping    chan struct{}
}

func newChanges(changed func() <-chan struct{}) *changes {
	return &changes{changed: changed, version: time.Now().UnixMicro(), next: changed(), stopping: make(chan struct{})}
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

// shutdown is closed when the server starts to stop, which would otherwise wait for every open page.
func (c *changes) shutdown(r *http.Request) <-chan struct{} {
	if server, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok {
		c.watchServer.Do(func() { server.RegisterOnShutdown(sync.OnceFunc(func() { close(c.stopping) })) })
	}
	return c.stopping
}

// streamChanges sends an event whenever the forge has changed. The event says nothing else: the page
// asks for itself again, with its viewer's rights.
func streamChanges(v *visit) error {
	if !v.signedIn() {
		return v.NoContent(http.StatusNoContent) // which tells a browser not to try again
	}
	w, stopping := v.Response(), v.site.changes.shutdown(v.Request())
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	seen := cmp.Or(v.Request().Header.Get("Last-Event-ID"), v.QueryParam("since"))
	for v.Request().Method == http.MethodGet && v.stillSignedIn() {
		version, next := v.site.changes.now()
		event, pause := ":\n\n", keepAlive
		if version != seen {
			event, seen, pause, next = fmt.Sprintf("id: %s\ndata: changed\n\n", version), version, changeGap, nil
		}
		_ = http.NewResponseController(w.Writer).SetWriteDeadline(time.Now().Add(2 * keepAlive))
		if _, err := w.Write([]byte(event)); err != nil {
			return err
		}
		w.Flush()
		select {
		case <-next:
		case <-time.After(pause):
		case <-stopping:
			return nil
		case <-v.ctx().Done():
			return nil
		}
	}
	return nil
}

func (v *visit) stillSignedIn() bool {
	_, err := v.site.forge.Session(v.ctx(), v.token)
	return err == nil
}
