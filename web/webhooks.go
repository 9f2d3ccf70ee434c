package web

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/events"
)

func webhookRoutes(_, repo routes) {
	repo.get("/settings/webhooks", listWebhooks)
	repo.post("/settings/webhooks", addWebhook)
	repo.post("/settings/webhooks/:id/remove", removeWebhook)
}

type webhooksPage struct {
	Webhooks []api.Webhook
	Kinds    []string
}

func listWebhooks(v *visit) error {
	webhooks, err := call(v, api.WebhookListOp, v.inRepo())
	if err != nil {
		return err
	}
	return v.render(view{page: "webhooks", title: "Settings: webhooks", tab: "settings", data: webhooksPage{webhooks, events.Kinds()}})
}

func addWebhook(v *visit) error {
	// A reload sends the form again. The form lists the webhooks that it was shown beside, so another of the visitor's came from it.
	webhooks, err := call(v, api.WebhookListOp, v.inRepo())
	if err != nil {
		return err
	}
	if slices.ContainsFunc(webhooks, func(w api.Webhook) bool {
		return w.AddedBy == v.session.Actor.Name && !slices.Contains(v.request.PostForm["shown"], w.ID)
	}) {
		return fault.New(fault.Conflict, "you have added a webhook since this form was shown, and its secret cannot be shown again").
			Hint("go back to the page; if you did not copy the secret, remove that webhook and add it anew")
	}
	in := api.WebhookAdd{InRepo: v.inRepo(), URL: v.word("secret-url"), EventKinds: api.EventKinds{Kind: strings.Join(v.request.PostForm["kind"], ",")}}
	webhook, err := call(v, api.WebhookAddOp, in)
	if err != nil {
		return err
	}
	return showSecret(v, "Events now go to "+webhook.Origin, newSecret{Secret: webhook.Secret, Use: "Each delivery is signed with it. Slack and Discord do not need it."})
}

func removeWebhook(v *visit) error {
	return act(v, api.WebhookRemoveOp, api.InWebhook{InRepo: v.inRepo(), ID: v.param("id")}, "Nothing more is sent there.")
}

type newSecret struct{ Secret, Use, Back string }

// showSecret answers a form with a page and not a redirect, so that the secret is in no address or cookie.
func showSecret(v *visit, title string, page newSecret) error {
	page.Back = v.back()
	v.response.Header().Set("Cache-Control", "no-store")
	return v.render(view{page: "new-secret", title: title, tab: "settings", data: page})
}
