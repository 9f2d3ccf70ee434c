package ops

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/changes"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// Limits on what is held of one file.
const (
	maxFileText  = 1 << 20
	maxRawInJSON = 16 << 20
)

func codeOps() []op {
	return slices.Concat([]op{
		Handle(api.CodeRefsOp, Call.codeRefs, table("NAME KIND COMMIT TIME SUBJECT", func(r api.Ref) []string {
			return []string{r.Name, r.Kind, short(r.Commit.ID), when(r.Commit.Time), r.Commit.Subject}
		})),
		Handle(api.CodeFindOp, Call.codeFind, nil),
		Handle(api.CodeTreeOp, Call.codeTree, table("NAME KIND LAST SUBJECT", func(e api.TreeEntry) []string { return []string{e.Name, e.Kind, short(e.Last.ID), e.Last.Subject} })),
		Handle(api.CodeFileOp, Call.codeFile, printFile),
		Handle(api.CodeRawOp, Call.codeRaw, func(*command.Printer, api.Raw) {}),
	}, historyOps(), changeOps())
}

// commitAt resolves a revision. The empty one is the trunk.
func (c Call) commitAt(ctx context.Context, rev string) (object.ID, error) {
	at := c.Repo.Git.Snapshot()
	if rev == "" && at.TrunkTip().IsZero() {
		return object.ID{}, fault.New(fault.NotFound, "the repository has no trunk yet").Hint("%s can `git push origin HEAD:%s`", at.Home().Maintainer(), at.Trunk())
	}
	return c.Repo.Git.Resolve(ctx, at, cmp.Or(rev, "HEAD"))
}

// located is a path in a commit. Its Node is zero if the commit has nothing there.
type located struct {
	object.Node
	commit object.ID
	path   string
}

func (c Call) look(ctx context.Context, in api.CodeAt) (at located, err error) {
	at.path, at.Mode = path.Clean("/" + in.Path)[1:], object.ModeDir
	if at.commit, err = c.commitAt(ctx, in.Rev); err == nil {
		at.ID, err = object.TreeOf(c.Repo.Git, at.commit)
	}
	if err == nil && at.path != "" {
		at.Node, err = object.Lookup(c.Repo.Git, at.ID, at.path)
	}
	return at, err
}

// locate is look for a path that must exist.
func (c Call) locate(ctx context.Context, in api.CodeAt) (located, error) {
	at, err := c.look(ctx, in)
	if err == nil && !at.Exists() {
		err = fault.New(fault.NotFound, "commit %s has no such file or folder", at.commit.Short()).
			Hint("`code tree {repo} FOLDER` lists what is there; letter case counts")
	}
	return at, err
}

func (c Call) locateFile(ctx context.Context, in api.CodeAt) (located, error) {
	at, err := c.locate(ctx, in)
	if err == nil && !at.HasBlob() {
		err = fault.New(fault.Invalid, "that path is a %s, not a file", changes.Kind(at.Mode)).Hint("`code tree {repo} FOLDER` lists a folder's files")
	}
	return at, err
}

func (c Call) locationOf(rev string, at located) (out api.Location, err error) {
	out = api.Location{Rev: cmp.Or(rev, c.Repo.Git.Snapshot().Trunk()), Commit: hash(at.commit), Path: at.path, Kind: changes.Kind(at.Mode), Object: hash(at.ID)}
	if at.HasBlob() {
		_, out.Size, err = c.Repo.Git.Stat(at.ID)
	}
	return out, err
}

func (c Call) codeFind(ctx context.Context, in api.CodeFind) (api.Location, error) {
	var named api.CodeAt
	named.Rev, named.Path = c.Repo.Git.Snapshot().SplitAddress(strings.Trim(in.Address, "/"))
	at, err := c.locate(ctx, named)
	if err != nil {
		return api.Location{}, err
	}
	return c.locationOf(named.Rev, at)
}

func (c Call) codeRefs(_ context.Context, in api.CodeRefs) (out []api.Ref, err error) {
	at, skip := c.Repo.Git.Snapshot(), in.Offset
	for _, space := range []struct{ kind, prefix string }{{"branch", refs.Heads}, {"tag", refs.Tags}} {
		for name, id := range at.Under(space.prefix) {
			if len(out) == in.Limit || cmp.Or(in.Kind, space.kind) != space.kind {
				break
			}
			if skip--; skip >= 0 {
				continue
			}
			ref := api.Ref{Name: strings.TrimPrefix(name, space.prefix), Kind: space.kind, Rev: at.Revision(name)}
			target, kind, _, err := object.Peel(c.Repo.Git, id)
			if err == nil && kind == object.KindCommit {
				ref.Commit, err = c.summary(target)
			}
			if err != nil {
				return nil, err
			}
			out = append(out, ref)
		}
	}
	return out, nil
}

func (c Call) codeTree(ctx context.Context, in api.CodeTree) ([]api.TreeEntry, error) {
	at, err := c.locate(ctx, in.CodeAt)
	if err != nil {
		return nil, err
	}
	if at.Mode != object.ModeDir {
		return nil, fault.New(fault.Invalid, "that path is a %s, not a folder", changes.Kind(at.Mode)).Hint("`code file {repo} PATH` shows a file")
	}
	entries, err := object.ReadTree(c.Repo.Git, at.ID)
	isFolder := func(e object.Entry) bool { return e.Mode == object.ModeDir }
	folders := slices.DeleteFunc(slices.Clone(entries), func(e object.Entry) bool { return !isFolder(e) })
	out := each(pageOf(append(folders, slices.DeleteFunc(entries, isFolder)...), in.Page), func(e object.Entry) api.TreeEntry {
		return api.TreeEntry{Name: e.Name, Kind: changes.Kind(e.Mode), Object: hash(e.ID)}
	})
	if err == nil && in.Last {
		err = c.addLastChanges(ctx, at, out)
	}
	return out, err
}

func (c Call) codeFile(ctx context.Context, in api.CodeAt) (out api.File, err error) {
	at, err := c.locateFile(ctx, in)
	if err == nil {
		out.Location, err = c.locationOf(in.Rev, at)
	}
	if err != nil {
		return out, err
	}
	content, err := c.Repo.Git.Open(at.ID)
	if err != nil {
		return out, err
	}
	defer content.Close()
	start := make([]byte, min(out.Size, maxFileText+1))
	if _, err = io.ReadFull(content, start); diff.IsBinary(start) {
		out.Binary = true
	} else if out.Text, out.Cut = string(start), out.Size > maxFileText; out.Cut {
		out.Text = changes.Clip(out.Text, maxFileText)
	}
	return out, err
}

func printFile(w *command.Printer, f api.File) {
	w.Block(f.Text)
	if f.Binary || f.Cut {
		w.Line("[The file is binary or long: `code raw` prints all %d bytes.]", f.Size)
	}
}

func (c Call) codeRaw(ctx context.Context, in api.CodeRaw) (out api.Raw, err error) {
	blob, _ := object.ParseID(in.Blob)
	if in.Blob == "" {
		at, err := c.locateFile(ctx, in.CodeAt)
		if err != nil {
			return out, err
		}
		blob = at.ID
	}
	kind, size, err := c.Repo.Git.Stat(blob)
	live := command.Live(ctx)
	switch {
	case object.IsMissing(err) || (err == nil && kind != object.KindBlob):
		return out, fault.New(fault.NotFound, "the repository has no file with that object ID").Hint("`code tree {repo} FOLDER --json` shows the IDs")
	case err != nil:
		return out, err
	case live == nil && size > maxRawInJSON:
		return out, fault.New(fault.Limit, "the file is past the limit of %d MiB for JSON", maxRawInJSON>>20).Hint("run `code raw` without --json")
	case live == nil:
		out.Content, err = object.ReadAs(c.Repo.Git, blob, object.KindBlob)
		return out, err
	}
	content, err := c.Repo.Git.Open(blob)
	if err != nil {
		return out, err
	}
	defer content.Close()
	_, err = io.Copy(live, content)
	return out, err
}
