package triggers

import (
	"context"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/webhook"
	"github.com/bailey-forge/bailey/internal/fault"
)

// HookPrefix starts the path of an incoming webhook. A repository's name and a trigger's follow.
const HookPrefix = "/api/hooks/"

// ReceiveWebhook takes a message for a trigger. Its signature is all its authority, and is checked before the repository is opened.
func (svc *Service) ReceiveWebhook(ctx context.Context, c *host.Call, repo, trigger string, header http.Header, body []byte) (seq int, err error) {
	listed, err := svc.Repos.Repo(ctx, repo)
	if fault.KindOf(err) == fault.NotFound {
		return 0, webhook.ErrUnsigned
	} else if err != nil {
		return 0, err
	}
	found, err := svc.Triggers.Triggers(ctx, listed.Name, strings.ToLower(trigger))
	if err != nil {
		return 0, err
	}
	if trigger == "" || len(found) == 0 || found[0].Sealed == nil {
		return 0, webhook.ErrUnsigned
	}
	t := found[0]
	secret, err := svc.Vault.Open(t.Label(), t.Sealed)
	if err != nil {
		svc.Log.Error("cannot check a webhook", "error", err)
		return 0, webhook.ErrUnsigned
	}
	id, err := webhook.Verify(header, secret, time.Now(), body)
	if err != nil {
		return 0, err
	}
	if !utf8.Valid(body) {
		return 0, fault.New(fault.Invalid, "the body is not UTF-8 text").Hint("send JSON, or other text")
	}
	if c.Repo, err = c.Open(listed); err != nil {
		return 0, err
	}
	return svc.engine(c.Repo).Receive(ctx, t.Name, id, string(body))
}
