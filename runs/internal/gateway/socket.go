package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Responses over WebSocket has the requests and events that it has over HTTP, one to a message. So this file turns
// each of a run's messages into an HTTP call, and upstream.go turns that back. Between the two, one code path checks,
// caps, counts and scrubs every call.

const maxSockets = 8 // that a run has open at once

func wantsSocket(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.EscapedPath() == "/v1"+responses && strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// serveSocket carries a socket's messages one after the other. It returns an error only if it has not answered the handshake.
func (g *Gateway) serveSocket(open context.Context, w http.ResponseWriter, r *http.Request) error {
	select {
	case g.sockets <- struct{}{}:
		defer func() { <-g.sockets }()
	default:
		return &refusal{http.StatusBadRequest, false, fault.New(fault.Limit, "the run has the limit of %d WebSockets open", maxSockets).Hint("close one, or use POST")}
	}
	provider, err := g.config.Provider(r.Context())
	if err != nil {
		return err
	}
	if err := provider.checkRoute(http.MethodPost, r.URL.EscapedPath()); err != nil {
		return err
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil // Accept has told the run what is wrong
	}
	run := newSocket(open, conn)
	defer run.close()
	var up upstream
	defer up.close()
	for message := range run.messages {
		call := r.Clone(run.alive)
		call.Method, call.Body = http.MethodPost, io.NopCloser(bytes.NewReader(message))
		events := &eventWriter{to: run, header: http.Header{}}
		if !g.serveCall(open, events, call, &up) || events.finish() != nil {
			break
		}
	}
	return nil
}

// A socket is read at all times, so that pings are answered and a hang-up is noticed.
type socket struct {
	conn     *websocket.Conn
	alive    context.Context
	end      context.CancelFunc
	messages chan []byte // closed when the socket has ended
	err      error       // why it did, once messages is closed
}

func newSocket(ctx context.Context, conn *websocket.Conn) *socket {
	s := &socket{conn: conn, messages: make(chan []byte)}
	s.alive, s.end = context.WithCancel(ctx)
	conn.SetReadLimit(maxRequestSize)
	go func() {
		defer close(s.messages)
		defer s.end()
		for s.err == nil {
			var message []byte
			if _, message, s.err = conn.Read(s.alive); s.err != nil {
				return
			}
			select {
			case s.messages <- message:
			case <-s.alive.Done():
				s.err = s.alive.Err()
			}
		}
	}()
	return s
}

func (s *socket) close() {
	s.end()
	_ = s.conn.CloseNow()
}

// eventWriter takes the answer to an HTTP call, and sends each of its events as a message.
type eventWriter struct {
	to     *socket
	header http.Header
	status int
	unsent []byte // the start of a line, or the body of an error
}

func (e *eventWriter) Header() http.Header    { return e.header }
func (e *eventWriter) WriteHeader(status int) { e.status = status }

// Flush has nothing to do, since each event is sent as soon as it is whole.
func (e *eventWriter) Flush() {}

func (e *eventWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if e.unsent = append(e.unsent, part...); e.status != http.StatusOK || part[len(part)-1] != '\n' {
			continue
		}
		data, isEvent := bytes.CutPrefix(e.unsent, []byte("data: "))
		if e.unsent = nil; !isEvent {
			continue
		}
		if err := e.to.conn.Write(e.to.alive, websocket.MessageText, bytes.TrimSpace(data)); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// finish sends an error status as the event that OpenAI has for one.
func (e *eventWriter) finish() error {
	if e.status == http.StatusOK {
		return nil
	}
	var event struct {
		Type    string            `json:"type"`
		Status  int               `json:"status"`
		Error   json.RawMessage   `json:"error"`
		Headers map[string]string `json:"headers"`
	}
	if json.Unmarshal(e.unsent, &event) != nil || !bytes.HasPrefix(event.Error, []byte("{")) {
		event.Error, _ = json.Marshal(providerError{Type: "gateway_error", Message: quoted(string(e.unsent))})
	}
	if event.Type, event.Status = "error", e.status; event.Headers == nil {
		event.Headers = map[string]string{}
	}
	for name := range e.header {
		event.Headers[strings.ToLower(name)] = e.header.Get(name)
	}
	message, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return e.to.conn.Write(e.to.alive, websocket.MessageText, message)
}
