package client

import (
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/mcpd"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/runs"
)

// Page is what a manual, or a shell, needs to know of one command.
type Page = command.Page

// Parameter is an argument or a flag on a [Page].
type Parameter = command.Parameter

// Manual describes each command that [Run] takes.
func Manual() (pages []Page) {
	for _, op := range ops.NewTable().Ops() {
		pages = append(pages, op.Page())
	}
	for _, verb := range runs.Verbs() {
		pages = append(pages, Page{Topic: Topic{Name: verb.Name, Args: verb.Args, Summary: verb.Summary}})
	}
	return append(pages, Page{Topic: mcpd.Topic})
}
