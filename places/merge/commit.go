package merge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const maxListed = 50

// Commit returns the unsigned commit that would land a Place. Its tree may exist only in objects.
func Commit(ctx context.Context, s *places.Store, at *refs.Snapshot, objects *refs.Quarantine, p places.Place, promoter string, how places.Promotion) (c object.Commit, err error) {
	m, err := mergeTrees(ctx, s, at, objects, p)
	if err != nil {
		return c, err
	}
	c = object.Commit{Tree: m.tree, Parents: []object.ID{at.TrunkTip(), p.Head}, Author: refs.Person(promoter, time.Now().UTC())}
	if how.Squash {
		c.Parents, c.Author = c.Parents[:1], refs.Person(p.Owner, c.Author.When)
	}
	var msg message
	switch {
	case how.Message != "":
		msg.add(how.Message)
	case how.Squash:
		// The message leaves out the commits that an earlier squash has already described.
		described, err := s.SquashedAmong(objects.History(), object.ID{}, m.commits)
		if err != nil {
			return c, err
		}
		commits := slices.DeleteFunc(m.commits, func(id object.ID) bool { return described[id] })
		if err := msg.addSquashed(objects, p, commits); err != nil {
			return c, err
		}
	default:
		msg.add("Promote " + p.Name + ": " + p.Title)
	}
	msg.trailers = append(msg.trailers, "Bailey-Place: "+p.Name, "Bailey-Place-Id: "+p.ID, "Bailey-Head: "+p.Head.String(),
		"Bailey-Owner: "+p.Owner, "Bailey-Promoted-By: "+promoter)
	if p.Task != "" {
		msg.addTrailer("Bailey-Task: " + p.Task)
	}
	for _, r := range p.Reviews {
		if p.Counts(r) {
			msg.addTrailer("Bailey-Approved-By: " + r.Author)
		}
	}
	c.Message = msg.String()
	return c, nil
}

func listPaths(paths []string) string {
	var lines []string
	for _, path := range paths[:min(len(paths), maxListed)] {
		lines = append(lines, "  "+text.Line(jailer.Mask(path)))
	}
	if more := len(paths) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return strings.Join(lines, "\n")
}
