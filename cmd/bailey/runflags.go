package main

import (
	"github.com/bailey-forge/bailey/forge"
	"github.com/spf13/pflag"
)

func runFlags(flags *pflag.FlagSet, config *forge.RunConfig) {
	flags.StringArrayVar(&config.Mounts, "mount", nil, "show the toolchain folder `DIR` to runs, read-only")
}
