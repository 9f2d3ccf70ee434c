package change

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const maxListed = 50

// ForgeTrailer matches a line that would pass for one of the forge's own trailers, in a commit that the forge signs.
var ForgeTrailer = regexp.MustCompile(`(?im)^[ \t]*Bailey-[\w-]*[ \t]*:.*\n?`)

// Pick applies the change to any commit, with the merge that `git cherry-pick` makes: From is the base, whatever the histories share.
// So only what its diff shows is applied. Its real history can hold more: `git merge -s ours` of a branch that has landed reverts that branch unseen.
// Nor does git search for the base, which in a batch would read every merge ahead. The attributes are those of tip.
func (s Span) Pick(ctx context.Context, objects *refs.Quarantine, commit, tip object.ID) (tree object.ID, conflicts []string, err error) {
	from, to, err := s.Trees(objects)
	if err != nil {
		return tree, nil, err
	}
	onto, err := object.TreeOf(objects, commit)
	if err != nil || onto == from {
		return to, nil, err
	}
	return objects.Merge(ctx, StandIn(objects, onto, s.From), StandIn(objects, to, s.From), tip)
}

// PickedAs reports whether later is exactly what picking s onto later's start gives.
func (s Span) PickedAs(ctx context.Context, objects *refs.Quarantine, later Span, tip object.ID) (bool, error) {
	picked, _, err := s.Pick(ctx, objects, later.From, tip)
	if err != nil {
		return false, err
	}
	tree, err := object.TreeOf(objects, later.To)
	return picked == tree, err
}

// ListPaths puts paths on indented lines, for a message.
func ListPaths(paths []string) string {
	var lines []string
	for _, path := range paths[:min(len(paths), maxListed)] {
		lines = append(lines, "  "+text.Line(jailer.Mask(path)))
	}
	if more := len(paths) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return strings.Join(lines, "\n")
}
