// Package forge is the assembled server, and its client.
//
// A [Forge] keeps all its state in one data directory and none in the process, so several can run
// side by side in one test:
//
//	f, err := forge.Start(ctx, forge.Config{Data: dir, SSH: "127.0.0.1:0", HTTP: "127.0.0.1:0"})
//	...
//	err = f.Shutdown(ctx)
package forge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/mcpd"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
	"github.com/bailey-forge/bailey/forge/internal/sso"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/sandbox"
)

// Where a forge listens unless told otherwise.
const (
	DefaultSSH  = "127.0.0.1:2222"
	DefaultHTTP = "127.0.0.1:8420"
)

// DefaultKeepWorkspaces is the default of [Config.KeepWorkspaces].
const DefaultKeepWorkspaces = core.DefaultKeepWorkspaces

// Config describes a forge. Every field has a default.
type Config struct {
	Data      string
	SSH, HTTP string // addresses to listen on
	URL       string // where users reach the HTTP address; its host also goes into SSH URLs
	// TLSCert and TLSKey are PEM files. With them the HTTP address serves HTTPS.
	TLSCert, TLSKey string
	OIDC            OIDCConfig
	// OpenFGA is the HTTP address of a server to ask in place of the embedded one.
	OpenFGA, OpenFGAToken string
	// Admin and AdminKey, the path of a public key, make the first human. They count only on the first start.
	Admin, AdminKey string
	Runs            RunConfig
	Limits          Limits
	// RepoQuota is the most bytes that one repository may take on disk. Zero sets no limit.
	RepoQuota int64
	// KeepWorkspaces is how long a workspace or a set-up cache may go unused.
	KeepWorkspaces time.Duration
	// Pages makes the handler for all that is not git, the API, MCP, /healthz or /metrics.
	Pages func(*Forge) http.Handler
	Log   *slog.Logger
}

// Forge is a running server.
type Forge struct {
	config      Config
	core        *core.Core
	table       *ops.Table
	lanes       *lanes
	tickets     *vault.Vault // of Git LFS
	metrics     *metrics
	mcp         *mcpd.Service
	sso         *sso.Provider
	certificate *certificate

	sshListener, httpListener net.Listener
	ssh                       *sshd.Server
	http                      *http.Server
	serving                   sync.WaitGroup
	failed                    chan error
	draining                  context.Context // ends when shutdown begins
	drain                     context.CancelFunc

	firstStart firstStart
	closers    []io.Closer // in the order of opening
}

// Start returns once the forge accepts connections.
func Start(ctx context.Context, config Config) (*Forge, error) {
	config.SSH, config.HTTP = cmp.Or(config.SSH, DefaultSSH), cmp.Or(config.HTTP, DefaultHTTP)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.Limits = config.Limits.orDefaults()
	f := &Forge{config: config, table: ops.NewTable(), lanes: newLanes(config.Limits), tickets: vault.Fleeting(), metrics: newMetrics(), failed: make(chan error, 2)}
	f.mcp = mcpd.New(f.signatures(), sandbox.Native{})
	if err := f.open(ctx); err != nil {
		_ = f.close()
		return nil, explainDenial(f.config.Data, err)
	}
	f.ssh = sshd.New(sshd.Config{
		HostKey: f.core.Key, Known: f.knowsKey, Handle: f.serveSSH, Log: config.Log,
		Connections: config.Limits.Connections, Commands: config.Limits.Calls, Timeout: config.Limits.ClientTimeout,
	})
	f.draining, f.drain = context.WithCancel(context.Background())
	f.serve(func() error { return f.ssh.Serve(f.sshListener) })
	f.startHTTP()
	f.core.ResumeRuns(ctx)
	return f, nil
}

func (f *Forge) open(ctx context.Context) (err error) {
	if f.config.Data, err = DataDir(f.config.Data); err != nil {
		return err
	}
	if f.config.URL, err = publicURL(f.config.URL); err != nil {
		return err
	}
	if f.certificate, err = loadCertificate(f.config); err != nil {
		return err
	}
	lock, err := lockDataDir(f.config.Data)
	if err != nil {
		return err
	}
	f.closers = append(f.closers, lock)
	if f.sshListener, err = f.listen(f.config.SSH, "--ssh"); err != nil {
		return err
	}
	if f.httpListener, err = f.listen(f.config.HTTP, "--http"); err != nil {
		return err
	}
	if f.sso, err = f.newProvider(); err != nil {
		return err
	}
	key, err := loadForgeKey(f.config.Data)
	if err != nil {
		return err
	}
	f.core, err = core.Open(ctx, core.Config{
		Dir: f.config.Data, Key: key, SSHURL: f.SSHURL(), HTTPURL: f.HTTPURL(), Log: f.config.Log, Runs: f.runConfig(),
		RepoQuota: f.config.RepoQuota, KeepWorkspaces: f.config.KeepWorkspaces,
		MaxPack: f.config.Limits.PushSize, MaxLarge: f.config.Limits.LFSSize, KeepHeldPushes: f.config.Limits.KeepHeldPushes,
		Issuer: f.config.OIDC.Issuer, OpenFGA: access.Server{URL: f.config.OpenFGA, Token: f.config.OpenFGAToken},
	})
	if err != nil {
		return err
	}
	f.closers = append(f.closers, f.core)
	if f.firstStart, err = addFirstAdmin(ctx, f.core.Accounts, f.config); err != nil {
		return err
	}
	return writeKnownHosts(f.config.Data, f.sshAddress(), key.PublicKey())
}

func (f *Forge) listen(address, flag string) (net.Listener, error) {
	l, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fault.New(fault.Conflict, "%v", err).Hint("stop what has the address, or choose another with %s HOST:PORT", flag)
	case errors.Is(err, syscall.EACCES):
		return nil, fault.New(fault.Denied, "%v", err).Hint("choose a port from 1024 up with %s HOST:PORT", flag)
	case err != nil:
		return nil, fault.New(fault.Invalid, "%v", err).Hint("give an address of this machine and a port, like %s 127.0.0.1:8000", flag)
	}
	f.closers = append(f.closers, l)
	return l, nil
}

func (f *Forge) serve(loop func() error) {
	f.serving.Go(func() {
		if err := loop(); err != nil && !errors.Is(err, http.ErrServerClosed) {
			f.failed <- err
		}
	})
}

// Failed delivers the error of a listener that has stopped by itself.
func (f *Forge) Failed() <-chan error { return f.failed }

// Shutdown takes no new work and lets what is under way finish. If ctx ends first, it cancels the rest.
func (f *Forge) Shutdown(ctx context.Context) error {
	f.drain()
	f.core.InterruptRuns()
	var httpErr error
	f.serving.Go(func() {
		if httpErr = f.http.Shutdown(ctx); httpErr != nil {
			f.http.Close()
		}
	})
	sshErr := f.ssh.Shutdown(ctx)
	f.serving.Wait()
	return errors.Join(sshErr, httpErr, f.close())
}

func (f *Forge) close() (err error) {
	for _, c := range slices.Backward(f.closers) {
		if closeErr := c.Close(); !errors.Is(closeErr, net.ErrClosed) {
			err = errors.Join(err, closeErr)
		}
	}
	return err
}

// SSHURL is what a repository's name is appended to.
func (f *Forge) SSHURL() string { return "ssh://git@" + f.sshAddress() }

// HTTPURL is where a browser reaches the forge.
func (f *Forge) HTTPURL() string {
	scheme := "http://"
	if f.certificate != nil {
		scheme = "https://"
	}
	return cmp.Or(f.config.URL, scheme+reachable(f.httpListener, ""))
}

func (f *Forge) sshAddress() string {
	public, _ := url.Parse(f.config.URL)
	return reachable(f.sshListener, public.Hostname())
}

// reachable names a listener for those who connect to it.
func reachable(l net.Listener, publicHost string) string {
	host, port, _ := net.SplitHostPort(l.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return net.JoinHostPort(cmp.Or(publicHost, host, "localhost"), port)
}

// publicURL checks --url, and returns it in the form that paths are appended to.
func publicURL(typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	u, err := url.Parse(strings.TrimSpace(typed))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", fault.New(fault.Usage, "--url is not an HTTP address").Hint("write it like https://forge.example.com")
	}
	if strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" || u.User != nil {
		return "", fault.New(fault.Usage, "--url has more than a host and a port").Hint("give the forge a host name of its own, like https://forge.example.com")
	}
	return u.Scheme + "://" + strings.ToLower(u.Host), nil
}
