package forge

import (
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/sandbox"
)

// RunConfig is what a forge gives its runs. A zero field takes its default.
type RunConfig struct {
	Mounts []string       // toolchain folders that runs may read
	Limits sandbox.Limits // of each run; its time is the default for --timeout
	Slots  int            // how many runs and checks execute at once
	// AllowPrivateNetwork lets a host that the policy allows lead to loopback or a private network.
	AllowPrivateNetwork bool
	ModelTimeout        time.Duration // how long a model's provider may send nothing
}

func (f *Forge) runConfig() core.RunConfig {
	given := f.config.Runs
	return core.RunConfig{Serve: f.serveCommand, Config: runs.Config{
		Mounts: given.Mounts, Limits: given.Limits, Slots: given.Slots, AllowPrivateNetwork: given.AllowPrivateNetwork,
		ModelTimeout: given.ModelTimeout, Writes: f.writes,
	}}
}

// writes names the operation of a command line if that changes something, so that a run records it.
func (f *Forge) writes(words []string) (operation string) {
	request, err := f.table.Parse(words, command.Local{})
	if err != nil || request.Help != "" {
		return ""
	}
	if name := f.operationName(request.Words()); f.changes(name) {
		return name
	}
	return ""
}

// changes reports whether there is such an operation, and it needs more than to read.
func (f *Forge) changes(operation string) bool {
	op, known := f.table.Lookup(operation)
	return known && !slices.Contains([]access.Permission{access.Read, access.Identify, access.Visit}, op.Needs)
}
