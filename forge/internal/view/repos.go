package view

import (
	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
)

// PrintRefused prints the pushes of this forge's that a repository's home stopped.
func PrintRefused(w *command.Printer, r api.RepoDetail) {
	for _, p := range r.Refused {
		w.Line("\nAt %s, push %s by %s is %s. %s", r.Home, p.ID, p.Actor, p.Verdict, DescribeUpdates(p.Updates))
		for _, f := range p.Findings {
			w.Block(f.String())
		}
	}
}

// PrintShares prints the peers that a repository is shared with.
var PrintShares = Table("PEER ROLE", func(s api.Share) []string { return []string{s.Peer, s.Role} })
