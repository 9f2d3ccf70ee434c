package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/githost"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// choose picks a value in a select.
func choose(tab *chrome.Tab, selector, value string) {
	tab.Until(fmt.Sprintf(`((select) => (select.value = %[2]q, select.value === %[2]q))(document.querySelector(%[1]q))`, selector, value))
}

func neverShows(t *testing.T, tab *chrome.Tab, secret string) {
	t.Helper()
	if strings.Contains(chrome.Eval[string](tab, "document.documentElement.outerHTML"), secret) {
		t.Errorf("%s shows a secret", tab.Path())
	}
}

func TestModelsAreManagedInTheBrowser(t *testing.T) {
	t.Parallel()
	const key = "plain-words-make-a-poor-key"
	f := rig.Start(t)
	dev := f.Human("dev")
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/settings")
	tab.Follow("Models")
	tab.Type("[name=name]", "work")
	choose(tab, "[name=kind]", "anthropic")
	tab.Type("[name=key]", key)
	tab.Click("Headers and sizes")
	tab.Type("[name=headers]", "anthropic-workspace-id: wrk-1\n")
	tab.Type("[name=context]", "200000")
	tab.Follow("Add the model")
	tab.Type("[name=model-id]", "large")
	tab.Type("[name=input]", "3")
	tab.Type("[name=cached]", "0.3")
	tab.Type("[name=output]", "15")
	tab.Follow("Set the price")
	tab.Type("[name=monthly]", "250")
	tab.Follow("Save the cap")
	tab.Type("[name=actor]", "dev")
	tab.Follow("Share")
	tab.Type("[name=key]", key)
	tab.Type("[name=max-output]", "32000")
	tab.Follow("Save the provider")
	neverShows(t, tab, key)
	tab.Inspect("model")
	m := rig.JSON[[]api.Model](f.Admin, "model", "list")[0]
	if got := fmt.Sprintln(m.Kind, m.Headers, m.Context, m.MaxOutput, m.Prices, *m.MonthlyCap, m.SharedWith); got != "anthropic [anthropic-workspace-id: wrk-1] 200000 32000 [{large 3 0.3 15}] 250 [dev]\n" {
		t.Errorf("the model is %s", got)
	}

	other := signInPlainly(t, f, dev)
	wantStatus(t, other.send("GET", "/settings/models/work", nil).status, http.StatusNotFound)
	wantStatus(t, other.send("POST", "/settings/models/work/cap", url.Values{"csrf": {other.formToken()}}).status, http.StatusForbidden)
	tab.Follow("Models")
	tab.Inspect("models")
	tab.Follow("work")
	tab.Click("Remove")
	tab.Follow("Remove the model")
	if left := rig.JSON[[]api.Model](f.Admin, "model", "list"); len(left) > 0 {
		t.Errorf("%+v is left", left)
	}
}

func TestTriggersWebhooksAndMirrorsAreManagedInTheBrowser(t *testing.T) {
	t.Parallel()
	const password = "plain-words-make-a-poor-token"
	f, host := rig.Start(t), githost.Start(t, password)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	writer := f.Human("writer")
	f.Seed("demo", rig.Files{".bailey/triggers.yaml": `triggers:
  - {name: deploy, on: webhook, as: agent-1, run: make deploy}
  - {name: nightly, on: schedule, cron: "0 3 * * *", as: agent-1, run: make update-dependencies}
`}, f.Admin.Agent("agent-1"), writer)

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/settings")
	tab.Follow("Triggers")
	tab.Follow(`[aria-label="Enable deploy"]`)
	tab.Sees("whsec_", "not shown again")
	tab.Inspect("new-secret")
	tab.Follow("Done")
	tab.Sees("enabled by admin", "make update-dependencies")
	neverShows(t, tab, "whsec_")
	tab.Inspect("triggers")
	tab.Follow(`[aria-label="Disable deploy"]`)
	tab.Lacks("enabled by admin")

	tab.Type("#add [name=name]", "weekly")
	tab.Lacks("Branches")
	tab.Click(`[name=on][value=push]`)
	tab.Type("[name=tags]", "v*, {")
	tab.Type("[name=run]", "make release")
	tab.Follow("Open a Place that adds it")
	tab.Sees("must be a pattern")
	tab.Inspect("trigger-refused")
	tab.Click(`[name=on][value=push]`)
	tab.Click(`[name=on][value=schedule]`)
	tab.Follow("Open a Place that adds it")
	tab.Sees("Add the trigger weekly", "make release")
	f.Admin.Run("place", "promote", "demo", "add-trigger-weekly").OK()
	tab.Go("/demo/-/settings/triggers")
	tab.Follow(`[aria-label="Remove weekly"]`)
	tab.Sees("Remove the trigger weekly")
	tab.Go("/demo/-/settings")

	tab.Follow("Webhooks")
	tab.Type("[name=secret-url]", receiver.URL+"/"+password)
	tab.Click("task-opened")
	tab.Click("run-failed")
	tab.Follow("Add the webhook")
	tab.Sees("whsec_")
	tab.Follow("Done")
	f.Admin.Run("task", "open", "demo", "Try the webhook").OK()
	rig.Eventually(t, "a delivery", func() bool { return rig.JSON[[]api.Webhook](f.Admin, "webhook", "list", "demo")[0].Delivered == 1 })
	tab.Follow("Webhooks")
	tab.Sees("task-opened, run-failed", "1 delivered")
	neverShows(t, tab, password)
	tab.Inspect("webhooks")

	address, dir := host.Create("copy", "main")
	tab.Follow("Mirrors")
	tab.Type("[name=url]", address)
	tab.Type("[name=token]", password)
	tab.Follow("Start mirroring")
	tab.Sees("pushed just now")
	neverShows(t, tab, password)
	tab.Inspect("mirrors")
	if host.Refs(dir)["main"] == "" {
		t.Error("the mirror has no trunk")
	}

	admin, other := signInPlainly(t, f, f.Admin), signInPlainly(t, f, writer)
	for _, refused := range []struct {
		by     plainClient
		path   string
		form   url.Values
		status int
	}{
		{other, "/demo/-/settings/mirrors", url.Values{"url": {address}, "token": {password}}, http.StatusForbidden},
		{other, "/demo/-/settings/webhooks", url.Values{"secret-url": {receiver.URL + "/" + password}}, http.StatusForbidden},
		{other, "/demo/-/settings/triggers/enable", url.Values{"name": {"deploy"}}, http.StatusForbidden},
		{other, "/settings/models", url.Values{"name": {"own"}, "kind": {"openai"}, "token-command": {"echo " + password}}, http.StatusForbidden},
		{admin, "/demo/-/settings/triggers/enable", url.Values{"name": {"deploy"}, "digest": {"0123456789abcdef"}}, http.StatusConflict},
		{admin, "/demo/-/settings/webhooks", url.Values{"secret-url": {receiver.URL + "/" + password}}, http.StatusConflict}, // as on a reload
		{admin, "/-/import", url.Values{"name": {"-"}, "url": {strings.Replace(address, "//", "//me:"+password+"@", 1)}}, http.StatusBadRequest},
	} {
		refused.form.Set("csrf", refused.by.formToken())
		if reply := refused.by.send("POST", refused.path, refused.form); reply.status != refused.status || strings.Contains(reply.body, password) {
			t.Errorf("%s gave %d, and shows the secret: %v", refused.path, reply.status, strings.Contains(reply.body, password))
		}
	}

	tab.Follow("Remove")
	tab.Lacks("pushed just now")
	tab.Follow("Webhooks")
	tab.Follow("Remove")
	tab.Lacks("1 delivered")
}
