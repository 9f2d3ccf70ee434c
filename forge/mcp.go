package forge

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/mcpd"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

const mcpCommand = "mcp"

var mcpTopic = Topic{Name: mcpCommand, Args: "[--tools code|all]", Summary: "Serve MCP on standard input and output"}

type mcpOptions struct {
	Tools string `json:"tools" flag:"tools" enum:"code,all" default:"code" help:"offer search and execute, or one tool for each operation"`
}

// mcpClient makes each operation a call of its own, so that a long session keeps no right that its caller has lost.
func (f *Forge) mcpClient(call ops.Call, credential core.Credential, tools string) mcpd.Client {
	return mcpd.Client{Name: call.Account.Name, AllTools: tools == "all", Call: func(ctx context.Context, name string, input []byte) ([]byte, error) {
		invoke := func(ctx context.Context) ([]byte, error) { return f.callJSON(ctx, credential, name, input) }
		if f.changes(name) {
			return runs.Write(ctx, mcpCommand+" "+name, input, invoke)
		}
		return invoke(ctx)
	}}
}

// mcpOnStreams is the command mcp. It is a transport and no operation, so a table of its own only reads its flags.
// Served from within that, each operation would find standard output in its context, and print between the messages.
func (f *Forge) mcpOnStreams(ctx context.Context, call ops.Call, credential core.Credential, words []string, stdio command.Stdio) (exit int, err error) {
	var options *mcpOptions
	var help bytes.Buffer
	unguarded := func(ops.Call, context.Context, api.None, any) error { return nil }
	_, err = command.NewTable(unguarded, command.Define(command.Spec[ops.Call, api.None, mcpOptions, api.None]{
		Name: mcpTopic.Name, Summary: mcpTopic.Summary, Details: "Give this command to an agent as a stdio server. It acts with your permissions.",
		Run: func(_ ops.Call, _ context.Context, in mcpOptions) (api.None, error) {
			options = &in
			return api.None{}, nil
		},
	})).Execute(ctx, call, words, command.Stdio{In: stdio.In, Out: &help})
	switch {
	case err != nil:
	case options == nil:
		_, err = help.WriteTo(stdio.Out)
	default:
		err = f.mcp.Serve(ctx, f.draining, stdio.In, stdio.Out, f.mcpClient(call, credential, options.Tools))
	}
	return 0, err
}

func (f *Forge) serveMCP(w http.ResponseWriter, r *http.Request) {
	credential, err := f.bearer(r)
	tools := r.URL.Query().Get("tools")
	if tools != "" && tools != "code" && tools != "all" {
		err = fault.New(fault.Usage, "tools must be code or all").Hint("use /mcp, or /mcp?tools=all")
	}
	if err == nil {
		err = f.attend(r.Context(), credential, mcpCommand, func(ctx context.Context, call ops.Call) error {
			r := r.WithContext(ctx)
			r.Body = io.NopCloser(kept(ctx, r.Body))
			f.mcp.ServeHTTP(w, r, f.mcpClient(call, credential, tools))
			return nil
		})
	}
	if err != nil {
		refuseInJSON(w, statusOf(w, "Bearer", err), err)
	}
}
