package ops

import (
	"context"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/changes"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/trace"
)

// Limits on commits in an answer.
const (
	maxSubjectLength = 300
	maxBodyLength    = 64 << 10
)

// traced names a question about history. A commit's ID fixes the answer in any repository that has the commit.
type traced struct {
	commit, after object.ID
	path          string
	first, count  int
}

var (
	summaries   = memo.New[object.ID](1<<20, func(c api.Commit) int { return 200 + len(c.Subject) + 60*len(c.Parents) })
	logs        = memo.New[traced](1<<19, func(ids []object.ID) int { return 20 * cap(ids) })
	lastChanges = memo.New[traced](1<<20, func(c trace.Changes) int { return 100 * len(c) })
	blames      = memo.New[traced](1<<20, func(o []trace.Origin) int { return 48 * len(o) })
)

func historyOps() []op {
	return []op{
		Handle(api.CodeLogOp, Call.codeLog, table("COMMIT TIME AUTHOR SUBJECT", func(c api.Commit) []string { return []string{short(c.ID), when(c.Time), c.Author, c.Subject} })),
		Handle(api.CodeCommitOp, Call.codeCommit, func(w *command.Printer, c api.Commit) {
			w.Fields("commit", c.ID, "parents", strings.Join(c.Parents, " "), "author", c.Author+" <"+c.Email+">", "time", when(c.Time))
			w.Block("\n" + strings.TrimSpace(c.Subject+"\n\n"+c.Body))
		}),
		Handle(api.CodeBlameOp, Call.codeBlame, func(w *command.Printer, spans []api.Blame) {
			for _, s := range spans {
				w.Line("== line %d: %s %s %s: %s", s.Line, short(s.Commit.ID), when(s.Commit.Time), s.Commit.Author, s.Commit.Subject)
				w.Block(strings.Join(s.Lines, "\n") + "\n")
			}
		}),
	}
}

// summary is a commit without its body.
func (c Call) summary(id object.ID) (api.Commit, error) {
	return summaries.Get(id, func() (api.Commit, error) {
		commit, err := object.ReadCommit(c.Repo.Git, id)
		return summaryOf(id, commit), err
	})
}

func summaryOf(id object.ID, commit object.Commit) api.Commit {
	clip := func(s string) string { return clipped(s, maxSubjectLength, clipMark) }
	return api.Commit{ID: hash(id), Subject: clip(commit.Subject()), Author: clip(commit.Author.Name), Email: clip(commit.Author.Email),
		Committer: clip(commit.Committer.Name), Time: dateOf(commit), Parents: each(commit.Parents, hash)}
}

// bodyOf is the message after the subject, and so begins with whatever was clipped off that.
func bodyOf(commit object.Commit, subject string) string {
	body := strings.TrimSpace(commit.Message)
	if rest, whole := strings.CutPrefix(body, subject); whole {
		body = rest
	} else {
		body = strings.TrimPrefix(body, strings.TrimSuffix(subject, clipMark))
	}
	return clipped(strings.TrimSpace(body), maxBodyLength, "\n[The message is cut here. `git show` prints all of it.]")
}

const clipMark = "…"

// clipped ends a text that is longer than limit with a mark.
func clipped(s string, limit int, mark string) string {
	if len(s) <= limit {
		return strings.Clone(s) // or the summary would keep the whole commit in memory
	}
	return changes.Clip(s, limit) + mark
}

// dateOf is zero for a date that JSON cannot hold: a pusher chooses the dates.
func dateOf(commit object.Commit) time.Time {
	if t := commit.Committer.When.UTC(); t.Year() >= 0 && t.Year() <= 9999 {
		return t
	}
	return time.Time{}
}

func (c Call) withBody(id object.ID) (api.Commit, error) {
	commit, err := object.ReadCommit(c.Repo.Git, id)
	if err != nil {
		return api.Commit{}, err
	}
	out, err := c.summary(id)
	out.Body = bodyOf(commit, out.Subject)
	return out, err
}

func (c Call) codeCommit(ctx context.Context, in api.OfCommit) (api.Commit, error) {
	id, err := c.commitAt(ctx, in.Rev)
	if err != nil {
		return api.Commit{}, err
	}
	return c.withBody(id)
}

func (c Call) codeLog(ctx context.Context, in api.CodeLog) ([]api.Commit, error) {
	at, err := c.look(ctx, in.CodeAt)
	question, describe := traced{commit: at.commit, path: at.path, first: in.Offset, count: min(in.Limit, in.MaxLimit())}, c.summary
	if in.Bodies {
		describe = c.withBody
	}
	if err == nil && in.After != "" {
		question.after, err = c.commitAt(ctx, in.After)
	}
	if err != nil {
		return nil, err
	}
	ids, err := logs.Get(question, func() ([]object.ID, error) { return c.log(ctx, question) })
	out := make([]api.Commit, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		out[i], err = describe(ids[i])
	}
	return out, err
}

func (c Call) log(ctx context.Context, q traced) (ids []object.ID, _ error) {
	var within func(object.ID) bool
	if !q.after.IsZero() {
		newer, err := c.Repo.Git.History().Range(q.commit, q.after)
		if err != nil {
			return nil, err
		}
		set := make(map[object.ID]bool, len(newer))
		for _, id := range newer {
			set[id] = true
		}
		within = func(id object.ID) bool { return set[id] }
	}
	for commit, err := range trace.Log(ctx, c.Repo.Git, q.commit, q.path, within) {
		if q.first--; q.first < 0 {
			ids = append(ids, commit)
		}
		if err != nil || len(ids) == q.count {
			return ids, err
		}
	}
	return ids, nil
}

func (c Call) addLastChanges(ctx context.Context, folder located, entries []api.TreeEntry) error {
	last, err := lastChanges.Get(traced{commit: folder.commit, path: folder.path}, func() (trace.Changes, error) {
		return trace.LastChanges(ctx, c.Repo.Git, folder.commit, folder.path, func(earlier object.ID) (trace.Changes, bool) {
			return lastChanges.Peek(traced{commit: earlier, path: folder.path})
		})
	})
	for i := 0; i < len(entries) && err == nil; i++ {
		if id, found := last[entries[i].Name]; found {
			entries[i].Last, err = c.summary(id)
		} else {
			notice.Warn(ctx, fault.New(fault.Limit, "the last change of some entries is too far back to be shown here").Hint("`code log {repo} PATH` finds it"))
		}
	}
	return err
}

func (c Call) codeBlame(ctx context.Context, in api.CodeBlame) (spans []api.Blame, err error) {
	at, err := c.locateFile(ctx, in.CodeAt)
	if err != nil {
		return nil, err
	}
	first := max(in.From, 1)
	origins, err := blames.Get(traced{commit: at.commit, path: at.path, first: first, count: in.To - first}, func() ([]trace.Origin, error) {
		return trace.Blame(ctx, c.Repo.Git, at.commit, at.path, first, in.To)
	})
	if err != nil {
		return nil, err
	}
	content, err := object.ReadAs(c.Repo.Git, at.ID, object.KindBlob)
	if diff.IsBinary(content) {
		return nil, fault.New(fault.Invalid, "the file is binary, so it has no lines to blame").Hint("`code log {repo} PATH` lists the commits that changed it")
	}
	lines := diff.Split(string(content))
	for i := 0; i < len(origins) && err == nil; i++ {
		if o := origins[i]; i == 0 || origins[i-1] != (trace.Origin{Commit: o.Commit, Path: o.Path, Line: o.Line - 1}) {
			spans = append(spans, api.Blame{Line: first + i, OriginPath: o.Path, OriginLine: o.Line})
			spans[len(spans)-1].Commit, err = c.summary(o.Commit)
		}
		span := &spans[len(spans)-1]
		span.Lines = append(span.Lines, strings.TrimSuffix(lines[first-1+i], "\n"))
	}
	return spans, err
}
