package mcpd

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bailey-forge/bailey/runs"
)

type askInput struct {
	Question string `json:"question" jsonschema:"what you need to know, with enough context for someone who has not followed your work"`
}

// addAsk offers `bailey ask` to the harness of a run.
func addAsk(session context.Context, server *mcp.Server) {
	ask := runs.Asker(session)
	if ask == nil {
		return
	}
	mcp.AddTool(server, &mcp.Tool{Name: "ask", Description: "Ask a person a question that you cannot settle yourself. You sleep at no cost until they answer, which may take hours."},
		func(_ context.Context, _ *mcp.CallToolRequest, in askInput) (*mcp.CallToolResult, any, error) {
			return answer([]byte("The question goes to the inbox when this turn ends. The answer comes as a message."), ask(in.Question)), nil, nil
		})
}
