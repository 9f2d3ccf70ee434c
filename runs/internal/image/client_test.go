package image

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/netguard"
	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

// resolveAt treats the handler's own address as a public one, and guards all others.
func resolveAt(t *testing.T, handler http.HandlerFunc) error {
	server := httptest.NewServer(handler)
	defer server.Close()
	host, dialer := server.Listener.Addr().String(), netguard.Dialer(false)
	guard := dialer.Control
	dialer.Control = func(network, address string, conn syscall.RawConn) error {
		if address == host {
			return nil
		}
		return guard(network, address, conn)
	}
	transport := NewTransport(dialer)
	defer transport.CloseIdleConnections()
	client := Client{Transport: transport, Secret: func(context.Context, string) (string, error) { return "ada:the-password", nil }}
	_, err := client.Resolve(t.Context(), Pin{Name: host + "/dev:1"})
	return err
}

func TestRedirectsAndTokenServersAreGuarded(t *testing.T) {
	inner := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was reached", r.URL) }))
	defer inner.Close()
	elsewhere := strings.Replace(inner.URL, "127.0.0.1", "localhost", 1)
	for name, handler := range map[string]http.HandlerFunc{
		"the first request": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere, http.StatusFound) },
		"a manifest": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v2/" {
				http.Redirect(w, r, elsewhere, http.StatusFound)
			}
		},
		"a token": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer realm=%q", elsewhere))
			w.WriteHeader(http.StatusUnauthorized)
		},
	} {
		if err := resolveAt(t, handler); fault.KindOf(err) != fault.Denied || !strings.Contains(err.Error(), "not a public address") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestARegistrysAnswerIsExplainedAndNotRepeated(t *testing.T) {
	for _, c := range []struct {
		status int
		want   string
		outage bool
	}{
		{http.StatusOK, "manifest is not valid", false},
		{http.StatusNotFound, "not found", false},
		{http.StatusForbidden, "denied access", false},
		{http.StatusTooManyRequests, "unavailable", true},
		{http.StatusBadGateway, "unavailable", true},
	} {
		err := resolveAt(t, func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			if r.URL.Path != "/v2/" {
				http.Error(w, password, c.status)
			}
		})
		if got, ok := errors.AsType[Error](err); !ok || got.Outage != c.outage || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "the-password") {
			t.Errorf("status %d: %+v", c.status, err)
		}
	}
}
