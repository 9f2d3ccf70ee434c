package provider

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/coder/websocket"
)

// serveSocket answers each message of Responses over WebSocket. A script sees only what a message adds to the conversation.
func (p *Provider) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	for {
		_, message, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		call, stream := r.Clone(r.Context()), httptest.NewRecorder()
		call.Method, call.Body = http.MethodPost, io.NopCloser(bytes.NewReader(message))
		p.serve(stream, call)
		for line := range bytes.Lines(stream.Body.Bytes()) {
			if event, ok := bytes.CutPrefix(line, []byte("data: ")); ok && conn.Write(r.Context(), websocket.MessageText, event) != nil {
				return
			}
		}
	}
}
