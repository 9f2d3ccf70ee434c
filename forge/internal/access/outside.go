package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	fga "github.com/openfga/go-sdk"

	"github.com/bailey-forge/bailey/internal/fault"
)

const outsideTimeout = 10 * time.Second

// Server is an OpenFGA server outside this process. The zero Server is none.
type Server struct {
	URL   string
	Token string // its pre-shared key, if it wants one
}

// Open gives the model to server, or is [New] if there is none.
func Open(ctx context.Context, server Server) (*Checker, error) {
	if server.URL == "" {
		return New(ctx)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns // there is one host, and every call asks it
	client := &http.Client{Timeout: outsideTimeout, Transport: transport}
	config := fga.Configuration{ApiUrl: strings.TrimRight(server.URL, "/"), HTTPClient: client, RetryParams: &fga.RetryParams{MaxRetry: 2, MinWaitInMs: 50}}
	if server.Token != "" {
		config.DefaultHeaders = map[string]string{"Authorization": "Bearer " + server.Token}
	}
	c, err := connect(ctx, config)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot give the OpenFGA server the access model: %v", err).
			Hint("check --openfga, which is its HTTP address, and --openfga-token; without them the forge uses its own")
	}
	c.outside, c.stop = true, client.CloseIdleConnections
	return c, nil
}

type sinceKey struct{}

// Afresh returns a context under which an outside server's earlier answers do not count. They would
// still be right, but whoever names such a server means it to see each call, and to stop them by stopping it.
func (c *Checker) Afresh(ctx context.Context) context.Context {
	if !c.outside {
		return ctx
	}
	return context.WithValue(ctx, sinceKey{}, time.Now())
}

var errNoAnswer = fault.New(fault.Internal, "the forge cannot check your access, since its OpenFGA server gives no answer").
	Hint("try again; if it fails again, ask the forge's admin to look in its log")

// askOutside writes the model again if the server has lost it, as its default datastore does at each restart.
func (c *Checker) askOutside(ctx context.Context, at *location, f facts) (bool, error) {
	allowed, err := c.ask(ctx, at, f)
	if refusal, ok := errors.AsType[fga.FgaApiValidationError](err); ok && refusal.ResponseCode() == fga.ERRORCODE_AUTHORIZATION_MODEL_NOT_FOUND {
		if err = c.replaceModel(ctx, at); err == nil {
			allowed, err = c.ask(ctx, c.written.Load(), f)
		}
	}
	if err != nil {
		return false, fmt.Errorf("%w: %w", err, errNoAnswer)
	}
	return allowed, nil
}

// replaceModel writes it once, however many calls have missed it.
func (c *Checker) replaceModel(ctx context.Context, lost *location) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.written.Load() != lost {
		return nil
	}
	return c.writeModel(ctx)
}
