package mcpd

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bailey-forge/bailey/internal/fault"
)

// serveRequest answers one request. No session is kept, so each request shows its own token.
func (s *Service) serveRequest(w http.ResponseWriter, r *http.Request, client Client) {
	server := s.server(r.Context(), client)
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxMessage,
		// That guards servers which trust loopback. This one wants a token, and may stand behind a proxy.
		DisableLocalhostProtection: true,
	}).ServeHTTP(w, r)
}

// serveStreams talks on a pair of streams until in ends. Once stopping has ended, it stops as soon as it is idle.
func (s *Service) serveStreams(ctx, stopping context.Context, in io.Reader, out io.Writer, client Client) error {
	streams := &mcp.IOTransport{Reader: io.NopCloser(in), Writer: nopCloser{out}, MaxLineLength: maxMessage}
	transport := &drainingTransport{streams: streams, session: ctx, stopping: stopping, pending: map[jsonrpc.ID]bool{}, answered: make(chan struct{}, 1)}
	err := s.server(ctx, client).Run(ctx, transport)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil || stopping.Err() != nil:
		return nil //nolint:nilerr // a forge that is stopping ends the session on purpose
	}
	return fault.New(fault.Invalid, "the MCP session broke off: %v", err).Hint("send one JSON-RPC message a line, of at most %d MiB", maxMessage>>20)
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// drainingTransport holds back the end of input until each request has its answer. The SDK would drop them.
type drainingTransport struct {
	mcp.Connection
	streams           mcp.Transport
	session, stopping context.Context

	mu       sync.Mutex
	pending  map[jsonrpc.ID]bool // the SDK gives a repeated ID no second answer
	answered chan struct{}
}

func (p *drainingTransport) unanswered() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.pending)
}

func (p *drainingTransport) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	p.Connection, err = p.streams.Connect(ctx)
	return p, err
}

func (p *drainingTransport) Read(context.Context) (jsonrpc.Message, error) {
	for p.unanswered() >= maxUnanswered { // the SDK would start a goroutine for each
		select {
		case <-p.answered:
		case <-p.session.Done():
			return nil, context.Cause(p.session)
		}
	}
	message, err := p.Connection.Read(p.stopping)
	// A subscription is a request that may never be answered.
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
		p.mu.Lock()
		p.pending[request.ID] = true
		p.mu.Unlock()
	}
	for (errors.Is(err, io.EOF) || errors.Is(err, context.Canceled)) && p.unanswered() > 0 {
		select {
		case <-p.answered:
		case <-p.session.Done():
			return nil, err
		case <-time.After(maxTimeout):
			return nil, err
		}
	}
	return message, err
}

func (p *drainingTransport) Write(ctx context.Context, message jsonrpc.Message) error {
	err := p.Connection.Write(ctx, message)
	if response, ok := message.(*jsonrpc.Response); ok {
		p.mu.Lock()
		delete(p.pending, response.ID)
		p.mu.Unlock()
		select {
		case p.answered <- struct{}{}:
		default:
		}
	}
	return err
}
