// Package ops is the table of everything that a forge can be asked to do.
//
// Each operation is declared once, with its input, its output and the permission that it needs.
// The guard checks that permission before any transport can run it, on the repository, Place or
// actor that the input names.
package ops

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
)

// Call carries the operations as its methods.
type Call struct{ *core.Call }

// Table is the command table.
type Table = command.Table[Call, access.Permission]

type op = command.Op[Call, access.Permission]

// Handle gives an operation its handler, and a printer of its plain output. A nil printer derives that from Out.
func Handle[In, Out any](declared api.Op[In, Out], run func(Call, context.Context, In) (Out, error), printer func(*command.Printer, Out)) op {
	return command.Define(command.Spec[Call, access.Permission, In, Out]{
		Name: declared.Name, Summary: declared.Summary, Details: declared.Details,
		Needs: declared.Needs, Waits: declared.Waits, Ranking: declared.Ranking, Run: run, Print: printer,
	})
}

// NewTable lists every operation.
func NewTable() *Table {
	return command.NewTable(Call.guard, slices.Concat(
		actorOps(),
		keyOps(),
		tokenOps(),
		repoOps(),
		grantOps(),
		purgeOps(),
		foreignOps(),
		peerOps(),
		followOps(),
		codeOps(),
		pushOps(),
		placeOps(),
		reviewOps(),
		modelOps(),
		runOps(),
		agentOps(),
		triggerOps(),
		memoryOps(),
	)...)
}

func (c Call) guard(ctx context.Context, permission access.Permission, in any) error {
	need := core.Need{Permission: permission}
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
	return c.Authorize(ctx, need)
}

// named fills the repository into the hints of an error that was kept as text.
func (c Call) named(text string) string { return fault.Stored(text).For(c.Repo.Name) }

// reach is how much of a list must be read to fill a page.
func reach(page api.Page) int { return max(page.Offset+page.Limit, page.Limit) }

func pageOf[T any](list []T, page api.Page) []T {
	list = list[min(page.Offset, len(list)):]
	return list[:min(page.Limit, len(list))]
}

func each[From, To any](list []From, convert func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

// hash is empty for no object.
func hash(id object.ID) string {
	if id.IsZero() {
		return ""
	}
	return id.String()
}
