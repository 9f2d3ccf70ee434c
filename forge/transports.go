package forge

import (
	"context"
	"net/http"

	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/cmdline"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/githttp"
	"github.com/bailey-forge/bailey/forge/internal/gitservice"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpapi"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/forge/internal/lfsapi"
	"github.com/bailey-forge/bailey/forge/internal/mcpd"
	"github.com/bailey-forge/bailey/forge/internal/previewhttp"
	"github.com/bailey-forge/bailey/forge/internal/sshcmd"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
	"github.com/bailey-forge/bailey/forge/internal/sso"
	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/labstack/echo/v4"
)

// connectTransports gives each transport the dispatcher, and whatever else it needs of the open forge.
func (f *Forge) connectTransports() {
	var stopping context.Context
	stopping, f.beginShutdown = context.WithCancel(context.Background())
	limits, log, store, counts := f.config.Limits, f.config.Log, f.features.Accounts, f.metrics
	calls := dispatch.New(dispatch.Config{
		Host: f.features.Host, Credentials: host.NewCredentials(store, f.config.OIDC.Issuer), Table: f.features.Table,
		HomeName: f.features.Federation.HomeName, Gate: admission.New(limits.Calls, limits.ActiveCalls), Metrics: counts, Log: log,
	})
	pushes := gitservice.Receiver{Calls: calls, Metrics: counts, SSHURL: f.SSHURL(), Log: log}
	lfs := lfsapi.New(calls, f.features.Federation.Sync, f.HTTPURL(), f.config.URL != "")
	mcp := mcpd.New(stopping, calls, sandbox.Native{})
	f.commands = cmdline.Runner{Calls: calls, MCP: mcp}

	runner := f.features.Runs.Runner()
	counts.WatchJobs(runner.Load)
	sessions := sshcmd.Handler{
		Calls: calls, Commands: f.commands, Pushes: pushes, LFS: lfs, Peers: f.features.Federation, Cluster: runner.Cluster(), ActorByKey: store.Actors.ActorByKey,
		Stopping: stopping, SSHURL: f.SSHURL(), Log: log,
	}
	f.ssh = sshd.New(sshd.Config{
		HostKey: f.hostKey, Known: sessions.Knows, Handle: sessions.Serve, Log: log,
		Connections: limits.Connections, Commands: limits.Calls, Timeout: limits.ClientTimeout,
	})

	router := echo.New()
	httpapi.Routes(router, httpapi.Config{
		Calls: calls, Triggers: f.features.Triggers, URL: f.HTTPURL(), Metrics: counts.Handler, Log: log, CheckAccounts: store.Actors.HasActors, CheckDisk: f.features.Host.CheckDisk,
	})
	githttp.Routes(router, calls, pushes)
	lfs.Routes(router)
	httpd.Route(router, "/mcp", mcp.ServeHTTP)
	shown := session.Forge{HTTPURL: f.HTTPURL(), SSHURL: f.SSHURL(), Changed: f.features.Host.Changed}
	if f.sso != nil {
		f.sso.Routes(router, calls, store.Tokens, log)
		shown.SSOPath = sso.Path
	}
	pages := http.NotFoundHandler()
	if f.config.Pages != nil {
		pages = f.config.Pages(session.NewManager(session.Config{Forge: shown, Calls: calls, Tokens: store.Tokens, Stopping: stopping}))
	}
	httpd.Fallback(router, pages)
	byHost := previewhttp.Handler{Calls: calls, Previews: f.features.Previews, Forge: router, Log: log}
	f.http = httpd.New(httpd.Config{Handler: byHost, Certificate: f.certificate, Connections: limits.Connections, Timeout: limits.ClientTimeout, Log: log})
}
