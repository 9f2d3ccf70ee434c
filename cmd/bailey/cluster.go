package main

import (
	"cmp"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/runs/cluster/nomad"
)

// The executors.
const (
	embedded = "embedded"
	onNomad  = "nomad"
)

// clusterFlags returns the function that completes the settings, once the flags are read.
func clusterFlags(flags *pflag.FlagSet, settings *cluster.Settings) (complete func() error) {
	settings.CPU, settings.CacheSize, settings.Version = cluster.DefaultCPU, cluster.DefaultCacheSize, ownVersion()
	executor := flags.String("executor", embedded, "execute runs and checks with the executor `NAME`: embedded, or nomad for a cluster")
	address := flags.String("nomad", "", "the `URL` of that cluster (default: NOMAD_ADDR)")
	flags.Var(count(&settings.CPU), "run-cpu", "ask the cluster for `MHZ` of processor for each run and check")
	flags.Var(size(&settings.CacheSize), "node-cache", "limit the caches on each of its nodes to `SIZE`")
	return func() error {
		switch {
		case *executor == embedded && *address == "":
			return nil
		case *executor == embedded:
			return fault.New(fault.Usage, "--nomad needs --executor nomad").Hint("give both, or neither")
		case *executor != onNomad:
			return fault.New(fault.Usage, "there is no executor named %q", *executor).Hint("choose %s or %s", embedded, onNomad)
		}
		launcher, err := nomad.New(*address)
		if err != nil {
			return err
		}
		settings.Launcher, settings.Address = launcher, launcher.Address
		return nil
	}
}

func ownVersion() string {
	build, _ := debug.ReadBuildInfo()
	return cmp.Or(version, build.Main.Version)
}

func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use: cluster.Command, Short: "Execute one job of a forge, on a node of its cluster", Args: cobra.NoArgs,
		Long: "Execute one job of a forge, on a node of its cluster. A forge that has --executor nomad starts it, with a ticket in its environment.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return cluster.Work(cmd.Context(), ownVersion(), slog.New(slog.NewTextHandler(os.Stderr, nil)))
		},
	}
}
