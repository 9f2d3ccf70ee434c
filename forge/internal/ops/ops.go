// Package ops is the table of everything that a forge can be asked to do.
//
// An operation is declared in package api, and a feature gives it a handler with [Handle]. The table checks the
// declared permission before any transport can run it, on the repository, Place or actor that the input names.
package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
)

type (
	// Table holds every operation.
	Table = command.Table[*host.Call, access.Permission]
	// Op is an operation with its handler.
	Op = command.Op[*host.Call, access.Permission]
)

// Feature is all that one package adds to a forge. Either part may be empty.
type Feature struct {
	Ops     []Op
	Service host.Service
}

// Handle gives an operation its handler, and a printer of its plain output. A nil printer derives that from Out.
func Handle[In, Out any](op api.Op[In, Out], handler func(context.Context, *host.Call, In) (Out, error), printer func(*command.Printer, Out)) Op {
	return command.Define(command.Spec[*host.Call, access.Permission, In, Out]{
		Name: op.Name, Summary: op.Summary, Details: op.Details, Needs: op.Needs, Waits: op.Waits, Ranking: op.Ranking, Print: printer,
		Run: func(c *host.Call, ctx context.Context, in In) (Out, error) { return handler(ctx, c, in) },
	})
}

// helpOrder is the order in which help shows commands, by their first words. Any others follow these.
var helpOrder = strings.Fields(`whoami user agent key forge login token audit sso repo peer code push place preview transcript check inbox task
	model usage run artifact release trigger events webhook memory search index`)

// NewTable lists the operations of features.
func NewTable(features []Feature) *Table {
	var all []Op
	for _, feature := range features {
		all = append(all, feature.Ops...)
	}
	rank := func(op Op) int {
		first, _, _ := strings.Cut(op.Name, " ")
		if at := slices.Index(helpOrder, first); at >= 0 {
			return at
		}
		return len(helpOrder)
	}
	slices.SortStableFunc(all, func(x, y Op) int { return rank(x) - rank(y) })
	return command.NewTable(guard, all...)
}

func guard(c *host.Call, ctx context.Context, permission access.Permission, in any) error { //nolint:revive // the order of command.Guard
	need := host.Need{Permission: permission}
	if named, ok := in.(interface{ RepoName() string }); ok {
		need.Repo = named.RepoName()
	}
	if named, ok := in.(interface{ PlaceName() string }); ok {
		need.Place = named.PlaceName()
	}
	if named, ok := in.(interface{ ActorName() string }); ok {
		need.Actor = named.ActorName()
	}
	_, need.Unopened = in.(*api.RepoDelete)
	_, need.Comment = in.(interface{ OnlyComments() })
	return c.Authorize(ctx, need)
}
