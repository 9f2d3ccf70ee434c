// Package code handles the operations that read a repository's files and history.
package code

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/changes"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// Limits on what is held of one file.
const (
	maxFileText  = 1 << 20
	maxRawInJSON = 16 << 20
)

// Feature is what the package adds to a forge.
func Feature() ops.Feature {
	return ops.Feature{Ops: slices.Concat(fileOps(), historyOps(), searchOps())}
}

func fileOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.CodeRefsOp, codeRefs, view.Table("NAME KIND COMMIT TIME SUBJECT", func(r api.Ref) []string {
			return []string{r.Name, r.Kind, view.Short(r.Commit.ID), view.Time(r.Commit.Time), r.Commit.Subject}
		})),
		ops.Handle(api.CodeFindOp, codeFind, nil),
		ops.Handle(api.CodeTreeOp, codeTree, view.Table("NAME KIND LAST SUBJECT", func(e api.TreeEntry) []string { return []string{e.Name, e.Kind, view.Short(e.Last.ID), e.Last.Subject} })),
		ops.Handle(api.CodeFileOp, codeFile, printFile),
		ops.Handle(api.CodeRawOp, codeRaw, func(*command.Printer, api.Raw) {}),
	}
}

// commitAt resolves a revision. The empty one is the trunk.
func commitAt(ctx context.Context, repo *host.Repo, rev string) (object.ID, error) {
	at := repo.Git.Snapshot()
	if rev == "" && at.TrunkTip().IsZero() {
		return object.ID{}, fault.New(fault.NotFound, "the repository has no trunk yet").Hint("%s can `git push origin HEAD:%s`", at.Home().Maintainer(), at.Trunk())
	}
	return repo.Git.Resolve(ctx, at, cmp.Or(rev, "HEAD"))
}

// located is a path in a commit. Its Node is zero if the commit has nothing there.
type located struct {
	object.Node
	commit object.ID
	path   string
}

func look(ctx context.Context, repo *host.Repo, in api.CodeAt) (at located, err error) {
	at.path, at.Mode = path.Clean("/" + in.Path)[1:], object.ModeDir
	if at.commit, err = commitAt(ctx, repo, in.Rev); err == nil {
		at.ID, err = object.TreeOf(repo.Git, at.commit)
	}
	if err == nil && at.path != "" {
		at.Node, err = object.Lookup(repo.Git, at.ID, at.path)
	}
	return at, err
}

// locate is look for a path that must exist.
func locate(ctx context.Context, repo *host.Repo, in api.CodeAt) (located, error) {
	at, err := look(ctx, repo, in)
	if err == nil && !at.Exists() {
		err = fault.New(fault.NotFound, "commit %s has no such file or folder", at.commit.Short()).
			Hint("`code tree {repo} FOLDER` lists what is there; letter case counts")
	}
	return at, err
}

func locateFile(ctx context.Context, repo *host.Repo, in api.CodeAt) (located, error) {
	at, err := locate(ctx, repo, in)
	if err == nil && !at.HasBlob() {
		err = fault.New(fault.Invalid, "that path is a %s, not a file", changes.Kind(at.Mode)).Hint("`code tree {repo} FOLDER` lists a folder's files")
	}
	return at, err
}

func locationOf(repo *host.Repo, rev string, at located) (out api.Location, err error) {
	out = api.Location{Rev: cmp.Or(rev, repo.Git.Snapshot().Trunk()), Commit: view.Hash(at.commit), Path: at.path, Kind: changes.Kind(at.Mode), Object: view.Hash(at.ID)}
	out.Protected = isProtected(repo, out.Rev, at.commit)
	if at.Mode == object.ModeDir {
		out.Readme, err = findReadme(repo.Git, at)
	}
	if at.HasBlob() {
		_, out.Size, err = repo.Git.Stat(at.ID)
	}
	return out, err
}

func codeFind(ctx context.Context, c *host.Call, in api.CodeFind) (api.Location, error) {
	var named api.CodeAt
	named.Rev, named.Path = c.Repo.Git.Snapshot().SplitAddress(strings.Trim(in.Address, "/"))
	at, err := locate(ctx, c.Repo, named)
	if err != nil {
		return api.Location{}, err
	}
	return locationOf(c.Repo, named.Rev, at)
}

func codeTree(ctx context.Context, c *host.Call, in api.CodeTree) ([]api.TreeEntry, error) {
	at, err := locate(ctx, c.Repo, in.CodeAt)
	if err != nil {
		return nil, err
	}
	if at.Mode != object.ModeDir {
		return nil, fault.New(fault.Invalid, "that path is a %s, not a folder", changes.Kind(at.Mode)).Hint("`code file {repo} PATH` shows a file")
	}
	entries, err := object.ReadTree(c.Repo.Git, at.ID)
	isFolder := func(e object.Entry) bool { return e.Mode == object.ModeDir }
	folders := slices.DeleteFunc(slices.Clone(entries), func(e object.Entry) bool { return !isFolder(e) })
	out := ops.Each(ops.PageOf(append(folders, slices.DeleteFunc(entries, isFolder)...), in.Page), func(e object.Entry) api.TreeEntry {
		return api.TreeEntry{Name: e.Name, Kind: changes.Kind(e.Mode), Object: view.Hash(e.ID)}
	})
	if err == nil && in.Last {
		err = addLastChanges(ctx, c.Repo, at, out, time.Duration(min(in.Within, 1<<30))*time.Millisecond)
	}
	return out, err
}

func codeFile(ctx context.Context, c *host.Call, in api.CodeAt) (out api.File, err error) {
	at, err := locateFile(ctx, c.Repo, in)
	if err == nil {
		out.Location, err = locationOf(c.Repo, in.Rev, at)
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
	if _, err := io.ReadFull(content, start); err != nil {
		return out, err
	}
	if out.Cut = out.Size > maxFileText; out.Cut { // between characters, or UTF-8 would look like another encoding
		start = []byte(changes.Clip(string(start), maxFileText))
	}
	text, encoding, err := decode(ctx, c.Repo, at, start)
	if diff.IsBinary(text) {
		return api.File{Location: out.Location, Binary: true}, err
	}
	out.Text, out.Encoding = string(text), encoding
	return out, err
}

// decode turns a file's content into UTF-8. It asks for the file's attributes only if they could matter.
func decode(ctx context.Context, repo *host.Repo, file located, content []byte) (text []byte, encoding string, err error) {
	if utf8.Valid(content) && !diff.IsBinary(content) {
		return content, "", nil
	}
	attributes, err := repo.Git.Trace.Attributes(ctx, file.commit, file.path)
	text, encoding = diff.Decode(content, attributes[file.path].Encoding)
	return text, encoding, err
}

func printFile(w *command.Printer, f api.File) {
	w.Block(f.Text)
	if f.Binary || f.Cut {
		w.Line("[The file is binary or long: `code raw` prints all %d bytes.]", f.Size)
	}
}

func codeRaw(ctx context.Context, c *host.Call, in api.CodeRaw) (out api.Raw, err error) {
	blob, _ := object.ParseID(in.Blob)
	if in.Blob == "" {
		at, err := locateFile(ctx, c.Repo, in.CodeAt)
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
