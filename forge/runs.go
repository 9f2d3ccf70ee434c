package forge

import "github.com/bailey-forge/bailey/forge/internal/core"

// RunConfig is what a forge gives its runs.
type RunConfig struct {
	Mounts []string // toolchain folders that runs may read
}

func (f *Forge) runConfig() core.RunConfig { return core.RunConfig{Mounts: f.config.Runs.Mounts} }
