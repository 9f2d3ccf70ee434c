package code

import (
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/trace"
)

func codeDiff(ctx context.Context, c *host.Call, in api.CodeDiff) (api.Diff, error) {
	head, err := commitAt(ctx, c.Repo, in.Rev)
	if err != nil {
		return api.Diff{}, err
	}
	var base object.ID
	commit, err := object.ReadCommit(c.Repo.Git, head)
	if err == nil && in.From != "" {
		base, err = commitAt(ctx, c.Repo, in.From)
	} else if len(commit.Parents) > 0 {
		base = commit.Parents[0]
	}
	if err != nil {
		return api.Diff{}, err
	}
	return view.Compare(ctx, c.Repo, c.Repo.Git, base, head, in.DiffPart)
}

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

func historyOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.CodeLogOp, codeLog, view.Table("COMMIT TIME AUTHOR SUBJECT", func(c api.Commit) []string { return []string{view.Short(c.ID), view.Time(c.Time), c.Author, c.Subject} })),
		ops.Handle(api.CodeCommitOp, codeCommit, func(w *command.Printer, c api.Commit) {
			w.Fields("commit", c.ID, "parents", strings.Join(c.Parents, " "), "author", c.Author+" <"+c.Email+">", "time", view.Time(c.Time))
			w.Block("\n" + strings.TrimSpace(c.Subject+"\n\n"+c.Body))
		}),
		ops.Handle(api.CodeBlameOp, codeBlame, func(w *command.Printer, spans []api.Blame) {
			for _, s := range spans {
				w.Line("== line %d: %s %s %s: %s", s.Line, view.Short(s.Commit.ID), view.Time(s.Commit.Time), s.Commit.Author, s.Commit.Subject)
				w.Block(strings.Join(s.Lines, "\n") + "\n")
			}
		}),
		ops.Handle(api.CodeDiffOp, codeDiff, view.PrintChanges),
	}
}

// summary is a commit without its body.
func summary(repo *host.Repo, id object.ID) (api.Commit, error) {
	return summaries.Get(id, func() (api.Commit, error) {
		commit, err := object.ReadCommit(repo.Git, id)
		return view.Commit(id, commit), err
	})
}

func withBody(repo *host.Repo, id object.ID) (api.Commit, error) {
	commit, err := object.ReadCommit(repo.Git, id)
	if err != nil {
		return api.Commit{}, err
	}
	out, err := summary(repo, id)
	out.Body = view.CommitBody(commit, out.Subject)
	return out, err
}

func codeCommit(ctx context.Context, c *host.Call, in api.OfCommit) (api.Commit, error) {
	id, err := commitAt(ctx, c.Repo, in.Rev)
	if err != nil {
		return api.Commit{}, err
	}
	return withBody(c.Repo, id)
}

func codeLog(ctx context.Context, c *host.Call, in api.CodeLog) ([]api.Commit, error) {
	at, err := look(ctx, c.Repo, in.CodeAt)
	question, describe := traced{commit: at.commit, path: at.path, first: in.Offset, count: min(in.Limit, in.MaxLimit())}, summary
	if in.Bodies {
		describe = withBody
	}
	if err == nil && in.After != "" {
		question.after, err = commitAt(ctx, c.Repo, in.After)
	}
	if err != nil {
		return nil, err
	}
	ids, err := logs.Get(question, func() ([]object.ID, error) { return log(ctx, c.Repo, question) })
	out := make([]api.Commit, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		out[i], err = describe(c.Repo, ids[i])
	}
	return out, err
}

func log(ctx context.Context, repo *host.Repo, q traced) (ids []object.ID, _ error) {
	var within func(object.ID) bool
	if !q.after.IsZero() {
		newer, err := repo.Git.History().Range(q.commit, q.after)
		if err != nil {
			return nil, err
		}
		set := make(map[object.ID]bool, len(newer))
		for _, id := range newer {
			set[id] = true
		}
		within = func(id object.ID) bool { return set[id] }
	}
	for commit, err := range trace.Log(ctx, repo.Git, q.commit, q.path, within) {
		if q.first--; q.first < 0 {
			ids = append(ids, commit)
		}
		if err != nil || len(ids) == q.count {
			return ids, err
		}
	}
	return ids, nil
}

func addLastChanges(ctx context.Context, repo *host.Repo, folder located, entries []api.TreeEntry) error {
	last, err := lastChanges.Get(traced{commit: folder.commit, path: folder.path}, func() (trace.Changes, error) {
		return trace.LastChanges(ctx, repo.Git, folder.commit, folder.path, func(earlier object.ID) (trace.Changes, bool) {
			return lastChanges.Peek(traced{commit: earlier, path: folder.path})
		})
	})
	for i := 0; i < len(entries) && err == nil; i++ {
		if id, found := last[entries[i].Name]; found {
			entries[i].Last, err = summary(repo, id)
		} else {
			notice.Warn(ctx, fault.New(fault.Limit, "the last change of some entries is too far back to be shown here").Hint("`code log {repo} PATH` finds it"))
		}
	}
	return err
}

func codeBlame(ctx context.Context, c *host.Call, in api.CodeBlame) (spans []api.Blame, err error) {
	at, err := locateFile(ctx, c.Repo, in.CodeAt)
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
			spans[len(spans)-1].Commit, err = summary(c.Repo, o.Commit)
		}
		span := &spans[len(spans)-1]
		span.Lines = append(span.Lines, strings.TrimSuffix(lines[first-1+i], "\n"))
	}
	return spans, err
}
