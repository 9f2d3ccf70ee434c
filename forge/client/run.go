package client

import (
	"context"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

// runForge is the forge of the run that this process is inside.
type runForge struct{}

// Run implements [Forge].
func (runForge) Run(_ context.Context, words []string, stdio command.Stdio) (int, error) {
	exit, err := runs.Call(words, stdio.In, stdio.Out, stdio.Err)
	if err != nil {
		return 0, fault.New(fault.Conflict, "lost the forge: %v", err).Hint("call it from fewer processes at once, and try again")
	}
	return exit, nil
}
