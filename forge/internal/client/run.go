package client

import (
	"context"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

// RunForge is the forge of the run that this process is inside.
type RunForge struct{}

// Run implements [Forge].
func (RunForge) Run(_ context.Context, words []string, stdio command.Stdio) (int, error) {
	exit, err := runs.Call(words, stdio.In, stdio.Out, stdio.Err)
	if err != nil {
		return 0, fault.New(fault.Conflict, "lost the forge: %v", err).Hint("call it from fewer processes at once, and try again")
	}
	return exit, nil
}
