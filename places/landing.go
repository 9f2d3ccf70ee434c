package places

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const maxListed = 50

// rehearse makes the commit that would land a Place, in quarantine, and has it judged.
func (b *Book) rehearse(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, p Place, promoter jailer.Pusher, squash bool) (object.ID, *jailer.Judgement, error) {
	var err error
	if p.Reviews, err = b.standingReviews(ctx, p); err != nil {
		return object.ID{}, nil, err
	}
	commit, err := b.landing(ctx, at, objects, p, promoter.Name, squash)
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
		At: at, Objects: objects, Author: author, Branch: p.Name, Head: p.Head, Waivers: p.Waivers, Result: result, Squash: squash,
	})
	return result, judged, err
}

// author is the owner, with the keys of all who pushed, and an agent if any of them was.
func (b *Book) author(ctx context.Context, p Place) (jailer.Pusher, error) {
	owner, err := b.directory(ctx, refs.Actor{Name: p.Owner})
	if err != nil {
		return jailer.Pusher{}, err
	}
	owner.Agent = owner.Agent || p.ByAgent
	for _, name := range p.Authors {
		if name == p.Owner {
			continue
		}
		other, err := b.directory(ctx, refs.Actor{Name: name})
		if err != nil {
			return jailer.Pusher{}, err
		}
		owner.Keys = slices.Concat(owner.Keys, other.Keys)
	}
	return owner.Pusher, nil
}

func (b *Book) landing(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, p Place, promoter string, squash bool) (c object.Commit, err error) {
	m, err := b.merge(ctx, at, objects, p)
	if err != nil {
		return c, err
	}
	c = object.Commit{Tree: m.tree, Parents: []object.ID{at.TrunkTip(), p.Head}, Author: refs.Person(promoter, time.Now().UTC())}
	c.Message = fmt.Sprintf("Promote %s: %s", p.Name, p.Title)
	if squash {
		c.Parents, c.Author = c.Parents[:1], refs.Person(p.Owner, c.Author.When)
		if c.Message, err = squashMessage(objects, p, m.commits); err != nil {
			return c, err
		}
	}
	c.Message += fmt.Sprintf("\n\nBailey-Place: %s\nBailey-Place-Id: %s\nBailey-Head: %s\nBailey-Owner: %s\nBailey-Promoted-By: %s\n",
		p.Name, p.ID, p.Head, p.Owner, promoter)
	if p.Task != "" {
		c.Message += "Bailey-Task: " + p.Task + "\n"
	}
	for _, r := range p.Reviews {
		if p.Counts(r) {
			c.Message += "Bailey-Approved-By: " + r.Author + "\n"
		}
	}
	return c, nil
}

// squashMessage keeps only subjects, each behind a mark, so that no line of a pusher's can pass for a trailer.
func squashMessage(src object.Source, p Place, commits []object.ID) (string, error) {
	subjects := make([]string, len(commits))
	for i, id := range commits[:min(len(commits), maxListed)] {
		commit, err := object.ReadCommit(src, id)
		if err != nil {
			return "", err
		}
		subjects[i] = chain.Title(commit.Subject())
	}
	message := cmp.Or(strings.TrimLeft(p.Title, "-# "), p.Name)
	if len(subjects) > 1 || subjects[0] != p.Title {
		message += "\n\n" + list("* ", subjects)
	}
	return message, nil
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
