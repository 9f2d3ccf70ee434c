package access

import (
	"context"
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
	client := &http.Client{Timeout: outsideTimeout, Transport: http.DefaultTransport.(*http.Transport).Clone()}
	config := fga.Configuration{ApiUrl: strings.TrimRight(server.URL, "/"), HTTPClient: client, RetryParams: &fga.RetryParams{MaxRetry: 2, MinWaitInMs: 50}}
	if server.Token != "" {
		config.DefaultHeaders = map[string]string{"Authorization": "Bearer " + server.Token}
	}
	c, err := connect(ctx, config)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot give the OpenFGA server the access model: %v", err).
			Hint("check --openfga, which is its HTTP address, and --openfga-token; without them the forge uses its own")
	}
	c.stop = client.CloseIdleConnections
	return c, nil
}
