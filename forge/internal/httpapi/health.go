package httpapi

import (
	"context"
	"net/http"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
)

func (s server) serveHealth(w http.ResponseWriter, r *http.Request) {
	if _, err := s.CheckAccounts(r.Context()); err != nil {
		s.Log.Error("cannot read the accounts", "error", err)
		http.Error(w, "the forge cannot read its accounts", http.StatusServiceUnavailable)
		return
	}
	if err := s.CheckDisk(); err != nil {
		s.Log.Error("cannot write to the disk", "error", err)
		message := "the forge cannot write to its disk"
		if known := disk.Explain(err); known != nil {
			message = fault.CauseOf(known)
		}
		http.Error(w, message, http.StatusServiceUnavailable)
		return
	}
	http.Error(w, "ok", http.StatusOK)
}

func (s server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	credential, err := httpd.Bearer(s.Calls.Credentials, r)
	if err == nil {
		err = s.Calls.Do(r.Context(), credential, "metrics", func(ctx context.Context, call *host.Call) error {
			return call.Authorize(ctx, host.Need{Permission: access.Administer})
		})
	}
	if err != nil {
		httpd.RefuseInText(w, httpd.Status(w, "Bearer", err), err)
		return
	}
	s.Metrics.ServeHTTP(w, r)
}
