// Package transcripts keeps the conversations of agents that work outside the forge, with their Places.
package transcripts

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"github.com/dustin/go-humanize/english"
)

const maxPerPlace = 100

// Feature is what the package adds to a forge.
func Feature() ops.Feature {
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.PlaceAttachOp, attach, func(w *command.Printer, t api.AttachedTranscript) {
			w.Line("Attached %s of %s, as the transcript %s. Every reader of the repository can see it.", english.Plural(t.Count, "turn", ""), t.Harness, t.ID)
		}),
		ops.Handle(api.TranscriptListOp, list, view.Table("ID HARNESS TURNS BY ATTACHED TITLE", func(t api.AttachedTranscript) []string {
			return []string{t.ID, t.Harness, fmt.Sprint(t.Count), t.Actor, view.Time(t.Attached), t.Title}
		})),
		ops.Handle(api.TranscriptShowOp, show, func(w *command.Printer, t api.AttachedTurns) { view.PrintTranscript(w, t.Transcript) }),
		ops.Handle(api.TranscriptDeleteOp, remove, func(w *command.Printer, t api.AttachedTranscript) {
			w.Line("Took the transcript %s off its Place. If it holds a secret, erase that with `repo purge`.", t.ID)
		}),
	}}
}

func describe(r record) api.AttachedTranscript {
	return api.AttachedTranscript{ID: r.ID, PlaceID: r.Place, Harness: r.Harness, Title: r.Title, Count: r.Turns, Actor: r.Actor.Name, Attached: r.Time, CutAt: r.CutAt}
}

func attach(ctx context.Context, c *host.Call, in api.PlaceAttach) (out api.AttachedTranscript, err error) {
	if err := c.Repo.Git.Snapshot().AtHome("attach a transcript"); err != nil {
		return out, err
	}
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return out, err
	}
	s, err := runs.ReadSession([]byte(in.Transcript), c.Repo.Jailer.Mask)
	if err != nil {
		return out, err
	}
	r := record{ID: idOf(p.ID, c.Account.Name, s), Place: p.ID, Head: p.Head, Harness: s.Harness, Title: titleOf(s), Turns: len(s.Turns), CutAt: s.CutAt,
		Actor: c.Actor(), Time: time.Now().UTC()}
	others, err := ofPlace(c.Repo.Git, p.ID)
	if err != nil {
		return out, err
	}
	if len(others) >= maxPerPlace && c.Repo.Git.Snapshot().Get(refPrefix+r.ID).IsZero() {
		return out, fault.New(fault.Limit, "the Place has %d transcripts, which is the limit", maxPerPlace).Hint("take one off with `transcript delete`")
	}
	caller, err := c.Caller(ctx)
	if err != nil {
		return out, err
	}
	if err := r.write(ctx, c.Repo, caller.Signer, s.Turns); err != nil {
		return out, err
	}
	warnOfCut(ctx, r)
	return describe(r), nil
}

func titleOf(s runs.SavedSession) string {
	if len(s.Turns) == 0 {
		return ""
	}
	first, _, _ := strings.Cut(strings.TrimSpace(s.Turns[0][0].Text), "\n")
	return fmt.Sprintf("%.120s", first)
}

func warnOfCut(ctx context.Context, r record) {
	if r.CutAt > 0 {
		notice.Warn(ctx, fault.New(fault.Invalid, "the session file was cut short in line %d, so the transcript ends before that", r.CutAt).
			Hint("attach it again once the agent has finished writing it"))
	}
}

func list(ctx context.Context, c *host.Call, in api.InPlace) ([]api.AttachedTranscript, error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return nil, err
	}
	found, err := ofPlace(c.Repo.Git, p.ID)
	c.Repo.WarnOfDamage(ctx)
	return ops.Each(found, describe), err
}

func show(ctx context.Context, c *host.Call, in api.TranscriptShow) (out api.AttachedTurns, err error) {
	r, err := find(c.Repo.Git, in.ID)
	if err != nil {
		return out, err
	}
	turns, err := r.turns(c.Repo.Git)
	end := max(len(turns)-in.Offset, 0)
	out.AttachedTranscript, out.Earlier = describe(r), max(end-in.Limit, 0)
	for i := out.Earlier; i < end; i++ {
		out.Turns = append(out.Turns, api.Turn{Step: fmt.Sprint("turn-", i+1), Entries: ops.Each(turns[i], view.TurnEntry)})
	}
	warnOfCut(ctx, r)
	return out, err
}

func remove(ctx context.Context, c *host.Call, in api.InTranscript) (out api.AttachedTranscript, err error) {
	if err := c.Repo.Git.Snapshot().AtHome("delete a transcript"); err != nil {
		return out, err
	}
	r, err := find(c.Repo.Git, in.ID)
	if err != nil {
		return out, err
	}
	if c.Run != nil || c.Account.Name != r.Actor.Name && c.Account.Name != r.Actor.Owner {
		if err := c.Authorize(ctx, host.Need{Permission: access.Maintain, Repo: c.Repo.Name}); err != nil {
			return out, err
		}
	}
	return describe(r), admit(ctx, c.Repo, refs.Transaction{Kind: kindDelete, Actor: c.Actor(), Updates: []refs.Update{{Ref: refPrefix + r.ID, Old: r.commit}}})
}
