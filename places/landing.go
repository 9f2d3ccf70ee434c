package places

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const maxListed = 50

// rehearse makes the commit that would land a Place, in quarantine, and has it judged.
func (b *Book) rehearse(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, p Place, promoter jailer.Pusher, how Promotion) (object.ID, *jailer.Judgement, error) {
	var err error
	if p.Reviews, err = b.standingReviews(ctx, p); err != nil {
		return object.ID{}, nil, err
	}
	commit, err := b.landing(ctx, at, objects, p, promoter.Name, how)
	if err != nil {
		return object.ID{}, nil, err
	}
	result, err := objects.PutCommit(b.repo.Forge(), commit)
	if err != nil {
		return object.ID{}, nil, err
	}
	author, err := b.author(ctx, p)
	if err != nil {
		return object.ID{}, nil, err
	}
	author.Maintainer = promoter.Maintainer
	judged, err := b.jail.JudgePromotion(ctx, jailer.Promotion{
		At: at, Objects: objects, Author: author, Branch: p.Name, Head: p.Head, Waivers: p.Waivers, Result: result, Squash: how.Squash,
	})
	return result, judged, err
}

// author is the owner, with the keys of all who pushed, and an agent if any of them was.
func (b *Book) author(ctx context.Context, p Place) (jailer.Pusher, error) {
	owner, err := b.directory.Find(ctx, refs.Actor{Name: p.Owner})
	if err != nil {
		return jailer.Pusher{}, err
	}
	owner.Agent = owner.Agent || p.ByAgent
	for _, name := range p.Authors {
		if name == p.Owner {
			continue
		}
		other, err := b.directory.Find(ctx, refs.Actor{Name: name})
		if err != nil {
			return jailer.Pusher{}, err
		}
		owner.Keys = slices.Concat(owner.Keys, other.Keys)
	}
	return owner.Pusher, nil
}

// landing is the commit that would land a Place.
func (b *Book) landing(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, p Place, promoter string, how Promotion) (c object.Commit, err error) {
	m, err := b.merge(ctx, at, objects, p)
	if err != nil {
		return c, err
	}
	c = object.Commit{Tree: m.tree, Parents: []object.ID{at.TrunkTip(), p.Head}, Author: refs.Person(promoter, time.Now().UTC())}
	if how.Squash {
		c.Parents, c.Author = c.Parents[:1], refs.Person(p.Owner, c.Author.When)
	}
	var said message
	switch {
	case how.Message != "":
		said.add(how.Message)
	case how.Squash:
		commits, err := b.unlanded(objects.History(), m.commits)
		if err != nil {
			return c, err
		}
		if err := said.addSquashed(objects, p, commits); err != nil {
			return c, err
		}
	default:
		said.add("Promote " + p.Name + ": " + p.Title)
	}
	said.trailers = append(said.trailers, "Bailey-Place: "+p.Name, "Bailey-Place-Id: "+p.ID, "Bailey-Head: "+p.Head.String(),
		"Bailey-Owner: "+p.Owner, "Bailey-Promoted-By: "+promoter)
	if p.Task != "" {
		said.addTrailer("Bailey-Task: " + p.Task)
	}
	for _, r := range p.Reviews {
		if p.Counts(r) {
			said.addTrailer("Bailey-Approved-By: " + r.Author)
		}
	}
	c.Message = said.String()
	return c, nil
}

// unlanded leaves out the commits that an earlier squash has already described.
func (b *Book) unlanded(history *object.History, commits []object.ID) ([]object.ID, error) {
	squashed, err := b.squashedAmong(history, object.ID{}, commits)
	return slices.DeleteFunc(slices.Clone(commits), func(id object.ID) bool { return squashed[id] }), err
}

func list(mark string, items []string) string {
	var lines []string
	for _, item := range items[:min(len(items), maxListed)] {
		lines = append(lines, mark+text.Line(jailer.Mask(item)))
	}
	if more := len(items) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("%sand %d more", mark, more))
	}
	return strings.Join(lines, "\n")
}
