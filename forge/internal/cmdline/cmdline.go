// Package cmdline runs a command line, whether it came over SSH or from inside a run.
package cmdline

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/mcpd"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/notice"
)

// Runner runs the operations, and the command mcp.
type Runner struct {
	Calls *dispatch.Dispatcher
	MCP   *mcpd.Service
}

// Run prints the answer or the refusal, and returns the exit status.
func (r Runner) Run(ctx context.Context, credential host.Credential, words []string, stdio command.Stdio) (exit int) {
	name := operationName(r.Calls.Table, words)
	ctx, warnings := notice.Collect(ctx)
	err := r.Calls.Do(ctx, credential, name, func(ctx context.Context, call *host.Call) (err error) {
		if name == mcpd.Command {
			return r.MCP.ServeCommand(ctx, call, credential, words, stdio)
		}
		stdio.In = admission.InMemory(ctx, admission.FromClient(ctx, stdio.In))
		exit, err = r.Calls.Table.Execute(ctx, call, words, stdio, mcpd.Topic)
		return err
	})
	command.ReportWarnings(stdio.Err, warnings)
	if err != nil {
		return command.Report(stdio.Err, err)
	}
	return exit
}

// Writes names the operation of a command line if that changes something, so that a run records it.
func Writes(table *ops.Table, words []string) (operation string) {
	request, err := table.Parse(words, command.Local{})
	if err != nil || request.Help != "" {
		return ""
	}
	if name := operationName(table, request.Words()); dispatch.Changes(table, name) {
		return name
	}
	return ""
}

// operationName is all of a command line that goes into the log, since its arguments may be secret.
func operationName(table *ops.Table, words []string) string {
	if len(words) > 0 && words[0] == mcpd.Command {
		return mcpd.Command
	}
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "--json" })
	for n := min(len(words), 2); n > 0; n-- {
		if op, ok := table.Lookup(strings.Join(words[:n], " ")); ok {
			return op.Name
		}
	}
	return "other"
}
