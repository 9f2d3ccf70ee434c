package httpapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/features/triggers"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/forge/internal/webhook"
	"github.com/bailey-forge/bailey/internal/fault"
)

// serveHook answers POST /api/hooks/REPO/TRIGGER, once the message is in the ledger.
func (s server) serveHook(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		httpd.RefuseInJSON(w, http.StatusMethodNotAllowed, fault.New(fault.Usage, "a webhook takes POST").Hint("send the message as the body"))
		return
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, webhook.MaxBody+1))
	if len(body) > webhook.MaxBody {
		httpd.RefuseInJSON(w, http.StatusRequestEntityTooLarge,
			fault.New(fault.Limit, "the body is larger than the limit of %d KiB", webhook.MaxBody>>10).Hint("send where the data is, in place of the data"))
		return
	}
	var seq int
	if err == nil {
		repo, trigger := path.Split(strings.TrimPrefix(r.URL.Path, triggers.HookPrefix))
		err = s.Calls.Do(r.Context(), host.Anonymous, "webhook", func(ctx context.Context, call *host.Call) (err error) {
			seq, err = s.Triggers.ReceiveWebhook(ctx, call, strings.TrimSuffix(repo, "/"), trigger, r.Header, body)
			return err
		})
	}
	switch {
	case err == nil:
		httpd.SendJSON(w, fmt.Appendf(nil, "{\"seq\":%d}\n", seq))
	case fault.KindOf(err) == fault.Limit:
		w.Header().Set("Retry-After", "60")
		httpd.RefuseInJSON(w, http.StatusTooManyRequests, err)
	default:
		status, _ := httpd.Explain(err)
		httpd.RefuseInJSON(w, status, err)
	}
}
