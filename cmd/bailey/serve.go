package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bailey-forge/bailey/forge"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/web"
)

// drainTime is how long work under way may go on after SIGTERM. A second signal ends it at once.
const drainTime = 5 * time.Minute

func serveCommand() *cobra.Command {
	var pages web.Config
	config := forge.Config{Pages: pages.New, KeepWorkspaces: forge.DefaultKeepWorkspaces, Limits: forge.DefaultLimits()}
	var level slog.Level
	var findCluster func() error
	cmd := &cobra.Command{
		Use: "serve", Short: "Run a forge", Args: cobra.NoArgs,
		Long: "Run a forge. Each flag also has a variable: --admin-key is BAILEY_ADMIN_KEY.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flagsFromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			if err := findCluster(); err != nil {
				return err
			}
			options := &slog.HandlerOptions{Level: level}
			if config.Log = slog.New(slog.NewTextHandler(os.Stderr, options)); wantsJSON(cmd) {
				config.Log = slog.New(slog.NewJSONHandler(os.Stderr, options))
			}
			return serve(cmd.Context(), config)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Data, "data", "", "keep everything in `DIR` (default: your data directory)")
	flags.StringVar(&config.SSH, "ssh", forge.DefaultSSH, "serve SSH on `ADDR`")
	flags.StringVar(&config.HTTP, "http", forge.DefaultHTTP, "serve HTTP on `ADDR`")
	flags.StringVar(&config.URL, "url", "", "the `PUBLIC_URL` at which users reach the forge")
	flags.StringVar(&config.PreviewDomain, "preview-domain", "", "give each preview a host name under `DOMAIN` (default: localhost, for a forge on loopback)")
	flags.StringVar(&config.Admin, "admin", "", "on first start, the admin's `NAME` (default: yours)")
	flags.StringVar(&config.AdminKey, "admin-key", "", "on first start, the admin's key `FILE.pub` (default: yours)")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "serve HTTPS with the certificate chain in the PEM `FILE`")
	flags.StringVar(&config.TLSKey, "tls-key", "", "the PEM `FILE` with that certificate's private key")
	flags.StringVar(&config.OIDC.Issuer, "oidc-issuer", "", "offer single sign-on through the OIDC provider at `URL`")
	flags.StringVar(&config.OIDC.ClientID, "oidc-client-id", "", "the forge's `ID` at that provider")
	flags.StringVar(&config.OIDC.ClientSecret, "oidc-client-secret", "", "its `SECRET` there; prefer the variable")
	flags.StringVar(&config.OpenFGA, "openfga", "", "ask the OpenFGA server at `URL`, not the embedded one")
	flags.StringVar(&config.OpenFGAToken, "openfga-token", "", "that server's pre-shared `KEY`; prefer the variable")
	flags.Var(size(&config.RepoQuota), "repo-quota", "limit each repository, with its LFS objects and held pushes, to `SIZE` on disk")
	flags.Lookup("repo-quota").DefValue = ""
	flags.Var(duration(&config.KeepWorkspaces), "keep-workspaces", "remove a workspace or set-up cache that has gone unused for this `TIME`")
	flags.BoolVar(&pages.NoOutsideImages, "no-outside-images", false, "let no page load an image from another host, even in a README")
	limitFlags(flags, &config.Limits)
	runFlags(flags, &config.Runs)
	findCluster = clusterFlags(flags, &config.Runs.Cluster)
	flags.TextVar(&level, "log-level", slog.LevelInfo, "log at `LEVEL`: debug, info, warn or error")
	return cmd
}

func limitFlags(flags *pflag.FlagSet, limits *forge.Limits) {
	flags.Var(size(&limits.PushSize), "max-push-size", "limit a push or an import to `SIZE`, as it is sent")
	flags.Var(size(&limits.LFSSize), "max-lfs-size", "limit a Git LFS object to `SIZE`")
	flags.Var(duration(&limits.KeepHeldPushes), "keep-held-pushes", "discard a held push that nobody has decided in this `TIME`")
	flags.Var(duration(&limits.KeepArtifacts), "keep-artifacts", "remove an artifact that no release names after this `TIME`")
	flags.Var(count(&limits.Connections), "max-connections", "keep `N` connections over SSH, and as many over HTTP")
	flags.Var(count(&limits.Calls), "max-calls", "let each actor have `N` calls under way")
	flags.Var(count(&limits.ActiveCalls), "max-active-calls", "work on `N` calls of each actor at once, and on as many pushes and fetches")
	flags.Var(duration(&limits.ClientTimeout), "client-timeout", "hang up on a client that stands still for this `TIME`")
}

func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "BAILEY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := os.Getenv(name)
		if flag.Changed || value == "" {
			return
		}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			err = errors.Join(err, list.Replace(filepath.SplitList(value)))
		} else if bad := flag.Value.Set(value); bad != nil {
			err = fault.New(fault.Usage, "%s: %v", name, bad).Hint("see `bailey serve --help`")
		}
	})
	return err
}

func serve(ctx context.Context, config forge.Config) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	f, err := forge.Start(ctx, config)
	if err != nil {
		return err
	}
	fmt.Println(f.Welcome())
	if err := notifyReady(); err != nil {
		config.Log.Warn("cannot tell systemd that the forge is ready", "error", err)
	}
	select {
	case <-signals:
	case err = <-f.Failed():
	}
	config.Log.Info("stopping once the work under way has finished")
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	go func() {
		<-signals
		cancel()
	}()
	return errors.Join(err, f.Shutdown(ctx))
}

// notifyReady tells systemd, if that started the forge, that it now accepts connections. See sd_notify(3).
func notifyReady() error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return nil
	}
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte("READY=1"))
	return err
}
