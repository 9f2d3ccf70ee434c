// Package forge assembles a server from the packages below it.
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
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/cmdline"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/features"
	"github.com/bailey-forge/bailey/forge/internal/features/previews"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/forge/internal/metrics"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
	"github.com/bailey-forge/bailey/forge/internal/sso"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

// Forge is a running server.
type Forge struct {
	config      Config
	features    *features.Forge
	hostKey     ssh.Signer
	sso         *sso.Provider
	certificate *httpd.Certificate
	firstAdmin  datadir.FirstAdmin
	metrics     *metrics.Metrics

	commands cmdline.Runner

	sshListener, httpListener net.Listener
	ssh                       *sshd.Server
	http                      *httpd.Server
	serving                   sync.WaitGroup
	failed                    chan error
	beginShutdown             context.CancelFunc

	closers []io.Closer // in the order of opening
}

// Start returns once the forge accepts connections.
func Start(ctx context.Context, config Config) (*Forge, error) {
	config.SSH, config.HTTP = cmp.Or(config.SSH, DefaultSSH), cmp.Or(config.HTTP, DefaultHTTP)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.Limits = config.Limits.orDefaults()
	f := &Forge{config: config, metrics: metrics.New(), failed: make(chan error, 2)}
	if err := f.open(ctx); err != nil {
		_ = f.close()
		return nil, datadir.ExplainDenial(f.config.Data, err)
	}
	f.connectTransports()
	f.serve(f.ssh.Serve, f.sshListener)
	f.serve(f.http.Serve, f.httpListener)
	f.features.Host.Resume()
	return f, nil
}

func (f *Forge) open(ctx context.Context) (err error) {
	if f.config.Data, err = datadir.Path(f.config.Data); err != nil {
		return err
	}
	if f.config.URL, err = publicURL(f.config.URL); err != nil {
		return err
	}
	if f.certificate, err = httpd.LoadCertificate(f.config.TLSCert, f.config.TLSKey, f.config.URL, f.config.Log); err != nil {
		return err
	}
	lock, err := datadir.Lock(f.config.Data)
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
	if f.sso, err = sso.New(f.config.OIDC, f.HTTPURL()); err != nil {
		return err
	}
	if f.hostKey, err = datadir.LoadKey(f.config.Data); err != nil {
		return err
	}
	previewDomain, err := previews.NewDomain(f.config.PreviewDomain, f.HTTPURL())
	if err != nil {
		return err
	}
	f.features, err = features.Open(ctx, features.Config{
		Dir: f.config.Data, Key: f.hostKey, SSHURL: f.SSHURL(), HTTPURL: f.HTTPURL(), Log: f.config.Log, Runs: f.runConfig(), Metrics: f.metrics,
		PreviewDomain: previewDomain, RepoQuota: f.config.RepoQuota, KeepWorkspaces: f.config.KeepWorkspaces,
		MaxPack: f.config.Limits.PushSize, MaxLarge: f.config.Limits.LFSSize, KeepHeldPushes: f.config.Limits.KeepHeldPushes, KeepArtifacts: f.config.Limits.KeepArtifacts,
		Issuer: f.config.OIDC.Issuer, OpenFGA: access.Server{URL: f.config.OpenFGA, Token: f.config.OpenFGAToken},
	})
	if err != nil {
		return err
	}
	f.closers = append(f.closers, f.features)
	if f.firstAdmin, err = datadir.AddFirstAdmin(ctx, f.features.Accounts, f.config.Admin, f.config.AdminKey); err != nil {
		return err
	}
	return datadir.WriteKnownHosts(f.config.Data, f.sshAddress(), f.hostKey.PublicKey())
}

func (f *Forge) runConfig() features.RunSettings {
	given := f.config.Runs
	nodes := &given.Cluster
	nodes.Forge, nodes.Key, nodes.Keep = f.sshAddress(), f.hostKey.PublicKey(), cmp.Or(f.config.KeepWorkspaces, DefaultKeepWorkspaces)
	if nodes.Launcher == nil {
		nodes = nil
	}
	return features.RunSettings{Serve: f.runCommand, Cluster: nodes, Config: runs.Config{
		Mounts: given.Mounts, Limits: given.Limits, Slots: given.Slots, AllowPrivateNetwork: given.AllowPrivateNetwork,
		Previews: given.Previews, PreviewIdle: given.PreviewIdle,
		ModelTimeout: given.ModelTimeout, Writes: func(words []string) string { return cmdline.Writes(f.features.Table, words) },
	}}
}

// runCommand serves a command from inside a run. No run starts before the transports are connected.
func (f *Forge) runCommand(ctx context.Context, credential host.Credential, words []string, stdio command.Stdio) (exit int) {
	return f.commands.Run(ctx, credential, words, stdio)
}

func (f *Forge) serve(serve func(net.Listener) error, l net.Listener) {
	f.serving.Go(func() {
		if err := serve(l); err != nil {
			f.failed <- err
		}
	})
}

// Failed delivers the error of a listener that has stopped by itself.
func (f *Forge) Failed() <-chan error { return f.failed }

// Shutdown takes no new work and lets what is under way finish. If ctx ends first, it cancels the rest.
func (f *Forge) Shutdown(ctx context.Context) error {
	f.beginShutdown()
	f.features.Host.Interrupt()
	var httpErr error
	f.serving.Go(func() { httpErr = f.http.Shutdown(ctx) })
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
