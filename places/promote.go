package places

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	minAbbreviation = 7
	maxListed       = 50
)

// Promotion says how to land a Place.
type Promotion struct {
	Squash bool
	Head   string // if set, the commit that the promoter saw, whole or abbreviated
	// Release consents to what the policy would now hold, though it did not when the Place was pushed.
	Release bool
}

// Promote moves the trunk, closes the Place and records who decided, in one transaction.
func (b *Book) Promote(ctx context.Context, by Caller, name string, how Promotion) (Place, error) {
	b.promoting.Lock()
	defer b.promoting.Unlock()
	return retry(func() (Place, error) {
		at, p, err := b.find(name)
		if err = cmp.Or(err, mustBeOpen(p), checkHead(p, how.Head)); err != nil {
			return Place{}, err
		}
		objects := b.repo.NewQuarantine()
		defer objects.Close()
		result, judged, err := b.rehearse(ctx, at, objects, p, by.Pusher, how.Squash)
		if err != nil {
			return Place{}, err
		}
		if how.Release {
			judged.Release()
		}
		if err := policyBlocks(p, judged); err != nil {
			return Place{}, err
		}
		p.State, p.ClosedBy, p.Commit = Promoted, by.Name, result
		update, err := p.record(at, objects, by, operation{Kind: KindPromote})
		if err == nil {
			_, err = b.jail.Commit(ctx, judged, refs.Transaction{Kind: KindPromote, Actor: by.Actor, Trunk: at.Trunk(), Updates: []refs.Update{update}})
		}
		return p, err
	})
}

// Blockers says why a Place cannot land now, each with the step that clears it.
func (b *Book) Blockers(ctx context.Context, p Place) ([]string, error) {
	err := mustBeOpen(p)
	if err == nil {
		objects := b.repo.NewQuarantine()
		defer objects.Close()
		var judged *jailer.Judgement
		if _, judged, err = b.rehearse(ctx, b.repo.Snapshot(), objects, p, jailer.Pusher{Actor: refs.Actor{Name: p.Owner}, Maintainer: true}, false); err == nil {
			err = policyBlocks(p, judged)
		}
	}
	if fault.KindOf(err) == fault.Internal {
		return nil, err
	}
	return []string{err.Error()}, nil
}

func checkHead(p Place, seen string) error {
	if seen == "" || (len(seen) >= minAbbreviation && strings.HasPrefix(p.Head.String(), strings.ToLower(seen))) {
		return nil
	}
	return fault.New(fault.Conflict, "the head of %s is %s, at revision %d, which is not the commit that you gave", p.Name, p.Head, p.Revision).
		Hint("review what has changed with `place diff REPO %s --since COMMIT`, then promote with the new head", p.Name)
}

func policyBlocks(p Place, judged *jailer.Judgement) error {
	switch judged.Verdict {
	case jailer.Held:
		return jailer.Refusal("the trunk's policy holds changes in "+p.Name+" that no maintainer has let through", judged.Findings).
			Hint("if you have reviewed them, promote with --release")
	case jailer.Discarded:
		return jailer.Refusal("the trunk's policy refuses "+p.Name, judged.Findings).Hint("%s must revise the Place", p.Owner)
	}
	return nil
}

// rehearse makes the commit that would land a Place, in quarantine, and has it judged.
func (b *Book) rehearse(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, p Place, promoter jailer.Pusher, squash bool) (object.ID, *jailer.Judgement, error) {
	commit, err := landing(ctx, at, objects, p, promoter.Name, squash)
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

func landing(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, p Place, promoter string, squash bool) (c object.Commit, err error) {
	trunk := at.TrunkTip()
	commits, err := objects.History().Range(p.Head, trunk)
	if err != nil {
		return c, err
	}
	if len(commits) == 0 {
		return c, fault.New(fault.Conflict, "there is nothing to promote: the trunk already has every commit of %s", p.Name).
			Hint("push a change to it, or close it with `place discard REPO %s`", p.Name)
	}
	tree, conflicts, err := objects.Merge(ctx, trunk, p.Head)
	if err != nil {
		return c, err
	}
	if len(conflicts) > 0 {
		return c, fault.New(fault.Conflict, "%s conflicts with %s in:\n%s", p.Name, at.Trunk(), list("  ", conflicts)).
			Hint("%s must merge or rebase onto %s, and push again", p.Owner, at.Trunk())
	}
	c = object.Commit{Tree: tree, Parents: []object.ID{trunk, p.Head}, Author: refs.Person(promoter, time.Now().UTC())}
	c.Message = fmt.Sprintf("Promote %s: %s", p.Name, p.Title)
	if squash {
		c.Parents, c.Author = c.Parents[:1], refs.Person(p.Owner, c.Author.When)
		if c.Message, err = squashMessage(objects, p, commits); err != nil {
			return c, err
		}
	}
	c.Message += fmt.Sprintf("\n\nBailey-Place: %s\nBailey-Place-Id: %s\nBailey-Head: %s\nBailey-Owner: %s\nBailey-Promoted-By: %s\n",
		p.Name, p.ID, p.Head, p.Owner, promoter)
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
		subjects[i] = asTitle(commit.Subject())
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
