package mcpd

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

// Command serves MCP on the streams of an SSH session or of a run.
const Command = "mcp"

// Topic is its line of help.
var Topic = command.Topic{Name: Command, Args: "[--tools code|all]", Summary: "Serve MCP on standard input and output"}

type options struct {
	Tools string `json:"tools" flag:"tools" enum:"code,all" default:"code" help:"offer search and execute, or one tool for each operation"`
}

// client makes each operation a call of its own, so that a long session keeps no right that its caller has lost.
func (s *Service) client(call *host.Call, credential host.Credential, tools string) Client {
	return Client{Name: call.Account.Name, AllTools: tools == "all", Call: func(ctx context.Context, name string, input []byte) ([]byte, error) {
		invoke := func(ctx context.Context) ([]byte, error) { return s.invoke(ctx, credential, name, input) }
		if dispatch.Changes(s.calls.Table, name) {
			return runs.Write(ctx, Command+" "+name, input, invoke)
		}
		return invoke(ctx)
	}}
}

func (s *Service) invoke(ctx context.Context, credential host.Credential, name string, input []byte) (output []byte, err error) {
	op, ok := s.calls.Table.Lookup(name)
	if !ok {
		return nil, dispatch.NoOperation(name)
	}
	err = s.calls.Do(ctx, credential, op.Name, func(ctx context.Context, call *host.Call) error {
		in, err := op.Decode(bytes.NewReader(input))
		if err != nil {
			return err
		}
		output, _, err = s.calls.JSON(ctx, call, op.Signature, in)
		return err
	})
	return output, err
}

// ServeCommand is the command mcp, within a call. It is a transport and no operation: a table of its own reads
// the flags, and has returned before the session starts, or else each operation would print between the messages.
func (s *Service) ServeCommand(ctx context.Context, call *host.Call, credential host.Credential, words []string, stdio command.Stdio) error {
	admission.Release(ctx) // each of its operations takes a turn
	var given *options
	var help bytes.Buffer
	unguarded := func(api.None, context.Context, api.None, any) error { return nil }
	_, err := command.NewTable(unguarded, command.Define(command.Spec[api.None, api.None, options, api.None]{
		Name: Topic.Name, Summary: Topic.Summary, Details: "Give this command to an agent as a stdio server. It acts with your permissions.",
		Run: func(_ api.None, _ context.Context, in options) (api.None, error) {
			given = &in
			return api.None{}, nil
		},
	})).Execute(ctx, api.None{}, words, command.Stdio{In: stdio.In, Out: &help})
	if err != nil {
		return err
	}
	if given == nil {
		_, err = help.WriteTo(stdio.Out)
		return err
	}
	return s.serveStreams(ctx, s.stopping, stdio.In, stdio.Out, s.client(call, credential, given.Tools))
}

// ServeHTTP is the route /mcp.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	credential, err := httpd.Bearer(s.calls.Credentials, r)
	tools := r.URL.Query().Get("tools")
	if tools != "" && tools != "code" && tools != "all" {
		err = fault.New(fault.Usage, "tools must be code or all").Hint("use /mcp, or /mcp?tools=all")
	}
	if err == nil {
		err = s.calls.Do(r.Context(), credential, Command, func(ctx context.Context, call *host.Call) error {
			admission.Release(ctx) // each of its operations takes a turn
			r := r.WithContext(ctx)
			r.Body = io.NopCloser(admission.InMemory(ctx, r.Body))
			s.serveRequest(w, r, s.client(call, credential, tools))
			return nil
		})
	}
	if err != nil {
		httpd.RefuseInJSON(w, httpd.Status(w, "Bearer", err), err)
	}
}
