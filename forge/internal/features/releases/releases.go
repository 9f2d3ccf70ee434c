// Package releases handles the operations on releases, and makes archives of the source.
package releases

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

const (
	maxNotes     = 256 << 10
	maxArtifacts = 200
)

// Config is all that the feature can reach.
type Config struct {
	Run func(r *host.Repo, id string) (runs.Run, error)
}

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.ReleaseCreateOp, config.create, func(w *command.Printer, r api.Release) {
			w.Line("Released %s, with %s.", r.Tag, english.Plural(len(r.Artifacts), "artifact", ""))
		}),
		ops.Handle(api.ReleaseListOp, list, view.Table("TAG COMMIT ARTIFACTS BY CREATED", func(r api.Release) []string {
			return []string{r.Tag, view.Short(r.Commit), strconv.Itoa(len(r.Artifacts)), r.Author, view.Time(r.Created)}
		})),
		ops.Handle(api.ReleaseShowOp, show, printRelease),
		ops.Handle(api.ReleaseDeleteOp, remove, func(w *command.Printer, r api.Release) { w.Line("Deleted the release %s. Its tag stays.", r.Tag) }),
		ops.Handle(api.CodeArchiveOp, archive, view.PrintBytes),
	}}
}

func printRelease(w *command.Printer, r api.Release) {
	w.Line("%s at %s, released by %s on %s%s", r.Tag, view.Short(r.Commit), r.Author, view.Time(r.Created), view.NoteIf(r.TagMoved, "; the tag has since moved or gone"))
	w.Block(r.Notes)
	for _, a := range r.Artifacts {
		w.Line("%s  %s  %s  sha256:%s", a.ID, a.Name, humanize.IBytes(uint64(a.Size)), a.SHA256)
	}
	if r.Missing > 0 {
		w.Line("This forge lacks %d of its artifacts, as after a purge.", r.Missing)
	}
}

func tagOf(in api.InRelease) string { return strings.TrimPrefix(in.Tag, refs.Tags) }

// tagged is the commit of a tag. It is zero if there is no such tag, or if that is not of a commit.
func tagged(ctx context.Context, git *refs.Repo, tag string) (object.ID, error) {
	at := git.Snapshot()
	id := at.Get(refs.Tags + tag)
	if id.IsZero() {
		return id, nil
	}
	id, err := git.Resolve(ctx, at, id.String())
	if fault.KindOf(err) == fault.NotFound {
		return object.ID{}, nil
	}
	return id, err
}

func describe(ctx context.Context, repo *host.Repo, r record) (api.Release, error) {
	follows := repo.Git.Snapshot().Follows() // then the artifacts are at its home
	kept := slices.DeleteFunc(slices.Clone(r.Artifacts), func(a artifact.Artifact) bool {
		_, err := repo.Jailer.Artifacts.Find(a.ID)
		return !follows && fault.KindOf(err) == fault.NotFound
	})
	now, err := tagged(ctx, repo.Git, r.Tag)
	return api.Release{Tag: r.Tag, Notes: r.Notes, Artifacts: ops.Each(kept, view.Artifact), Missing: len(r.Artifacts) - len(kept), Commit: r.commit.String(),
		TagMoved: now != r.commit, Author: r.Actor.Name, Run: r.Actor.Run, Created: r.Time}, err
}

func (config Config) create(ctx context.Context, c *host.Call, in api.ReleaseCreate) (out api.Release, err error) {
	git := c.Repo.Git
	if err := git.Snapshot().AtHome("publish a release"); err != nil {
		return out, err
	}
	r := record{Tag: tagOf(in.InRelease), Notes: strings.TrimSpace(in.Notes), Actor: c.Actor(), Time: time.Now().UTC()}
	if r.commit, err = tagged(ctx, git, r.Tag); err != nil {
		return out, err
	}
	if err := config.authorize(ctx, c, r); err != nil {
		return out, err
	}
	switch {
	case r.commit.IsZero():
		return out, fault.New(fault.NotFound, "the repository has no such tag of a commit").Hint("push it first: git tag NAME && git push origin NAME")
	case len(r.Notes) > maxNotes || !utf8.ValidString(r.Notes):
		return out, fault.New(fault.Limit, "the notes must be UTF-8 text, up to the limit of %d KiB", maxNotes>>10).Hint("commit the rest as a file, and link to that")
	case len(in.Artifacts) > maxArtifacts:
		return out, fault.New(fault.Limit, "a release can have %d artifacts", maxArtifacts).Hint("pack small files into one")
	}
	if r.Artifacts, err = gather(c, in.Artifacts); err != nil {
		return out, err
	}
	caller, err := c.Caller(ctx)
	if err != nil {
		return out, err
	}
	if err := r.write(ctx, c.Repo, caller); err != nil {
		return out, err
	}
	return describe(ctx, c.Repo, r)
}

// authorize lets a run publish only if all that it executes is the trunk's trigger and the tag's code, which maintainers have let in.
// Only a protected run is sure of that, since a writer can steer any other.
func (config Config) authorize(ctx context.Context, c *host.Call, r record) error {
	if c.Run == nil {
		return c.Authorize(ctx, host.Need{Permission: access.Maintain, Repo: c.Repo.Name})
	}
	run, err := config.Run(c.Repo, c.Run.ID)
	if err == nil && (run.Ref != refs.Tags+r.Tag || run.Base != r.commit || !runs.IsProtected(run)) {
		return fault.New(fault.Denied, "permission denied: a run may release only the tag whose push started it, and only from a trigger's script").
			Hint("add a trigger with `on: push`, `tags` and `run`, and no `wake`; or ask a maintainer to release it")
	}
	return err
}

func gather(c *host.Call, ids []string) (found []artifact.Artifact, err error) {
	for _, id := range ids {
		a, err := c.Repo.Jailer.Artifacts.Renew(id)
		if err != nil {
			return nil, err
		}
		if c.Run != nil && a.Run != c.Run.ID {
			return nil, fault.New(fault.Denied, "permission denied: the artifact %s is not this run's", id).Hint("release those that this run has added")
		}
		if slices.ContainsFunc(found, func(other artifact.Artifact) bool { return other.Name == a.Name }) {
			return nil, fault.New(fault.Invalid, "two of the artifacts are named %s", a.Name).Hint("leave one out, or add it with --name NAME")
		}
		found = append(found, a)
	}
	return found, nil
}

func list(ctx context.Context, c *host.Call, in api.ReleaseList) ([]api.Release, error) {
	found, _, err := all(c.Repo.Git)
	if err != nil {
		return nil, err
	}
	c.Repo.WarnOfDamage(ctx)
	found = ops.PageOf(found, in.Page)
	out := make([]api.Release, len(found))
	for i, r := range found {
		if out[i], err = describe(ctx, c.Repo, r); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func show(ctx context.Context, c *host.Call, in api.InRelease) (api.Release, error) {
	r, err := find(c.Repo.Git, tagOf(in))
	if err != nil {
		return api.Release{}, err
	}
	return describe(ctx, c.Repo, r)
}

func remove(ctx context.Context, c *host.Call, in api.InRelease) (api.Release, error) {
	if err := c.Repo.Git.Snapshot().AtHome("delete a release"); err != nil {
		return api.Release{}, err
	}
	r, err := find(c.Repo.Git, tagOf(in))
	if err != nil {
		return api.Release{}, err
	}
	if err := r.remove(ctx, c.Repo, c.Actor()); err != nil {
		return api.Release{}, err
	}
	return describe(ctx, c.Repo, r)
}

func archive(ctx context.Context, c *host.Call, in api.CodeArchive) (api.Raw, error) {
	return view.Bytes(ctx, func(w io.Writer) error {
		return c.Repo.Git.Archive(ctx, refs.Archive{Revision: in.Rev, Format: in.Format, Prefix: in.Prefix}, w)
	})
}
