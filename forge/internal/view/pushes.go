package view

import (
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/jailer"
)

// Push is a push's record as callers see it.
func Push(repo *host.Repo, r jailer.Record) api.Push {
	return api.Push{ID: r.ID, Verdict: string(r.Verdict), Actor: r.Actor.Name, Time: r.Time, Title: r.Title, Target: r.Options.Target,
		Updates: r.Updates, Findings: r.FindingsFor(repo.Name), DecidedBy: r.DecidedBy, Reason: r.Reason}
}

// Rules lists the rules that findings name, each once.
func Rules(findings []jailer.Finding) []string {
	return slices.Compact(slices.Sorted(slices.Values(ops.Each(findings, func(f jailer.Finding) string { return f.Rule }))))
}
