package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/coder/websocket"

	"github.com/bailey-forge/bailey/internal/fault"
)

// upstream is the socket to a provider that stands behind one of a run's sockets. It lasts from call to call,
// because the provider remembers the previous response only on the same connection.
type upstream struct {
	*socket        // nil until a call needs it
	dialled string // its address and headers, which change with the model's key
}

// use has a request go over the socket. Any other type of message could start work that no call would count.
func (u *upstream) use(c *request) (err error) {
	if string(c.fields["type"]) != `"response.create"` {
		return fault.New(fault.Invalid, "the gateway carries only messages of the type response.create").Hint("wait for the response to end, and create another")
	}
	c.upstream, c.stream = u, true
	c.body, err = json.Marshal(c.fields) // so that a key which came twice has one meaning
	return err
}

func (u *upstream) close() {
	if u.socket != nil {
		u.socket.close()
		u.socket = nil
	}
}

// roundTrip sends a request's body as a message, and returns the answer that HTTP would have given.
func (u *upstream) roundTrip(transport http.RoundTripper, out *http.Request, body []byte) (*http.Response, error) {
	ctx := out.Context()
	if target := fmt.Sprint(out.URL, out.Header); u.socket == nil || u.alive.Err() != nil || u.dialled != target {
		u.close()
		client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		conn, reply, err := websocket.Dial(ctx, out.URL.String(), &websocket.DialOptions{HTTPClient: client, HTTPHeader: out.Header})
		if errors.Is(err, websocket.ErrBadStatus) && reply.StatusCode >= http.StatusMultipleChoices {
			return reply, nil
		} else if err != nil {
			return nil, err
		}
		u.socket, u.dialled = newSocket(context.WithoutCancel(ctx), conn), target
	}
	events := &eventReader{from: u, ctx: ctx}
	if err := u.conn.Write(ctx, websocket.MessageText, body); err != nil {
		u.close()
		return nil, err
	}
	first, err := events.next()
	if err != nil {
		u.close()
		return nil, err
	}
	if first.Type == "error" && first.Status >= http.StatusBadRequest && first.Status <= statusOverloaded {
		u.close()
		return &http.Response{StatusCode: first.Status, Body: io.NopCloser(bytes.NewReader(first.data))}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Body: events}, nil
}

type socketEvent struct {
	Type   string
	Status int // of an error
	data   []byte
}

// eventReader reads the messages of one response as a stream of server-sent events.
type eventReader struct {
	from   *upstream
	ctx    context.Context
	unread bytes.Buffer
	latest string // the type of the latest event
}

// next waits for a message, and adds it to the stream.
func (r *eventReader) next() (event socketEvent, err error) {
	select {
	case <-r.ctx.Done():
		return event, context.Cause(r.ctx)
	case message, ok := <-r.from.messages:
		if !ok {
			return event, errors.New(r.from.err.Error()) // not wrapped, or an EOF would pass for the end of the response
		}
		var line bytes.Buffer
		if json.Compact(&line, message) != nil {
			return event, errors.New("it sent a message that is not JSON")
		}
		_ = json.Unmarshal(message, &event) // other events have a word for a status
		event.data, r.latest = line.Bytes(), event.Type
		fmt.Fprintf(&r.unread, "data: %s\n\n", event.data)
		return event, nil
	}
}

func (r *eventReader) Read(p []byte) (int, error) {
	if r.unread.Len() == 0 && !slices.Contains(lastEvents, r.latest) {
		if _, err := r.next(); err != nil {
			return 0, err
		}
	}
	return r.unread.Read(p)
}

// Close drops the socket unless the response has ended in good order, or its later events would be taken for the next one's.
func (r *eventReader) Close() error {
	if r.latest == "error" || !slices.Contains(lastEvents, r.latest) {
		r.from.close()
	}
	return nil
}
