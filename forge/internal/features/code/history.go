package code

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"time"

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

var summaries = memo.New[object.ID](1<<20, func(c api.Commit) int { return 200 + len(c.Subject) + 60*len(c.Parents) })

func historyOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.CodeLogOp, codeLog, view.Table("COMMIT TIME AUTHOR SUBJECT", func(c api.Commit) []string {
			return []string{view.Short(c.ID), view.Time(c.AuthorTime), c.Author, c.Subject}
		})),
		ops.Handle(api.CodeCommitOp, codeCommit, func(w *command.Printer, c api.Commit) {
			w.Fields("commit", c.ID, "parents", strings.Join(c.Parents, " "), "author", c.Author+" <"+c.Email+">", "time", view.Time(c.AuthorTime), "committed", view.Time(c.Time))
			w.Block("\n" + strings.TrimSpace(c.Subject+"\n\n"+c.Body))
		}),
		ops.Handle(api.CodeBlameOp, codeBlame, func(w *command.Printer, spans []api.Blame) {
			for _, s := range spans {
				w.Line("== line %d: %s %s %s: %s", s.Line, view.Short(s.Commit.ID), view.Time(s.Commit.AuthorTime), s.Commit.Author, s.Commit.Subject)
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

// applyMailmap gives the authors of some commits the names and addresses that the trunk's .mailmap has for them.
func applyMailmap(ctx context.Context, repo *host.Repo, commits ...*api.Commit) error {
	written := ops.Each(commits, func(c *api.Commit) trace.Contact { return trace.Contact{Name: c.Author, Email: c.Email} })
	proper, err := repo.Git.Trace.Mailmap(ctx, written)
	if err != nil {
		return err
	}
	for i, c := range commits {
		if c.Committer == c.Author {
			c.Committer = proper[written[i]].Name
		}
		c.Author, c.Email = proper[written[i]].Name, proper[written[i]].Email
	}
	return nil
}

func codeCommit(ctx context.Context, c *host.Call, in api.OfCommit) (api.Commit, error) {
	id, err := commitAt(ctx, c.Repo, in.Rev)
	if err != nil {
		return api.Commit{}, err
	}
	commit, err := withBody(c.Repo, id)
	if err != nil {
		return api.Commit{}, err
	}
	err = applyMailmap(ctx, c.Repo, &commit)
	return commit, err
}

func codeDiff(ctx context.Context, c *host.Call, in api.CodeDiff) (api.Diff, error) {
	head, err := commitAt(ctx, c.Repo, in.Rev)
	if err != nil {
		return api.Diff{}, err
	}
	base, err := diffBase(ctx, c.Repo, in, head)
	if err != nil {
		return api.Diff{}, err
	}
	return view.Compare(ctx, c.Repo, c.Repo.Git, base, head, in.DiffPart)
}

func diffBase(ctx context.Context, repo *host.Repo, in api.CodeDiff, head object.ID) (object.ID, error) {
	if in.From == "" {
		commit, err := object.ReadCommit(repo.Git, head)
		return commit.FirstParent(), err
	}
	from, err := commitAt(ctx, repo, in.From)
	if err != nil || !in.MergeBase {
		return from, err
	}
	base, err := repo.Git.History().MergeBase(from, head)
	if err == nil && base.IsZero() {
		err = fault.New(fault.Invalid, "the two revisions have no history in common").Hint("compare them directly: leave out --merge-base, or write A..B on the page")
	}
	return base, err
}

func codeLog(ctx context.Context, c *host.Call, in api.CodeLog) ([]api.Commit, error) {
	at, err := look(ctx, c.Repo, in.CodeAt)
	if err != nil {
		return nil, err
	}
	if in.Follow && at.Mode == object.ModeDir {
		return nil, fault.New(fault.Invalid, "only a file can be followed through its renames").Hint("give a file's path, or leave out --follow")
	}
	query := trace.LogQuery{Tip: at.commit, Path: at.path, Follow: in.Follow, Skip: in.Offset, Count: min(in.Limit, in.MaxLimit())}
	if in.After != "" {
		if query.After, err = commitAt(ctx, c.Repo, in.After); err != nil {
			return nil, err
		}
	}
	logged, err := c.Repo.Git.Trace.Log(ctx, query)
	if err != nil {
		return nil, err
	}
	describe := summary
	if in.Bodies {
		describe = withBody
	}
	out, commits := make([]api.Commit, len(logged)), make([]*api.Commit, len(logged))
	for i, l := range logged {
		if out[i], err = describe(c.Repo, l.Commit); err != nil {
			return nil, err
		}
		out[i].Path, commits[i] = l.Path, &out[i]
	}
	return out, applyMailmap(ctx, c.Repo, commits...)
}

func addLastChanges(ctx context.Context, repo *host.Repo, folder located, entries []api.TreeEntry, within time.Duration) error {
	names := ops.Each(entries, func(e api.TreeEntry) string { return e.Name })
	deadline := time.Now().Add(min(cmp.Or(within, trace.MaxTime), trace.MaxTime))
	last, err := repo.Git.Trace.LastChanges(ctx, trace.Version{Commit: folder.commit, Path: folder.path}, names, deadline)
	if err != nil {
		return err
	}
	var commits []*api.Commit
	for i, name := range names {
		if id, found := last[name]; found {
			if entries[i].Last, err = summary(repo, id); err != nil {
				return err
			}
			commits = append(commits, &entries[i].Last)
		}
	}
	if missing := len(entries) - len(commits); missing > 0 {
		notice.Warn(ctx, fault.New(fault.Limit, "the last change of %d entries has not been found yet", missing).Hint("ask again: the search goes on where it stopped"))
	}
	return applyMailmap(ctx, repo, commits...)
}

func codeBlame(ctx context.Context, c *host.Call, in api.CodeBlame) ([]api.Blame, error) {
	at, err := locateFile(ctx, c.Repo, in.CodeAt)
	if err != nil {
		return nil, err
	}
	first := max(in.From, 1)
	origins, err := c.Repo.Git.Trace.Blame(ctx, trace.Version{Commit: at.commit, Path: at.path}, first, in.To)
	if err != nil {
		return nil, err
	}
	lines, err := blamedLines(ctx, c.Repo, at)
	if err != nil {
		return nil, err
	}
	var spans []api.Blame
	// In little-endian UTF-16, git takes the second byte of the last line break for one more line.
	for i, o := range origins[:min(len(origins), max(len(lines)-first+1, 0))] {
		if i == 0 || origins[i-1].Version != o.Version || origins[i-1].Line != o.Line-1 {
			commit, err := summary(c.Repo, o.Commit)
			if err != nil {
				return nil, err
			}
			spans = append(spans, api.Blame{Line: first + i, Commit: commit, OriginPath: o.Path, OriginLine: o.Line,
				Previous: view.Hash(o.Previous.Commit), PreviousPath: o.Previous.Path})
		}
		span := &spans[len(spans)-1]
		span.Lines = append(span.Lines, strings.TrimSuffix(lines[first-1+i], "\n"))
	}
	commits := make([]*api.Commit, len(spans))
	for i := range spans {
		commits[i] = &spans[i].Commit
	}
	return spans, applyMailmap(ctx, c.Repo, commits...)
}

// blamedLines refuses a file whose lines are not those that git counts, as in UTF-16 if a letter has the byte of a line break.
func blamedLines(ctx context.Context, repo *host.Repo, file located) ([]string, error) {
	content, err := object.ReadAs(repo.Git, file.ID, object.KindBlob)
	if err != nil {
		return nil, err
	}
	text, _, err := decode(ctx, repo, file, content)
	if diff.IsBinary(text) || bytes.Count(text, []byte("\n")) != bytes.Count(content, []byte("\n")) {
		return nil, fault.New(fault.Invalid, "to git the file is binary, so it has no lines to blame").Hint("`code log {repo} PATH` lists the commits that changed it")
	}
	return diff.Split(string(text)), err
}
