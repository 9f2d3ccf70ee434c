package code

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// listedRef is a branch or a tag that has not been described yet.
type listedRef struct {
	kind, name, ref string
	id              object.ID
	date            int64 // of a tag
}

var tagDates = memo.New[object.ID](2<<20, func(int64) int { return 0 })

func codeRefs(ctx context.Context, c *host.Call, in api.CodeRefs) ([]api.Ref, error) {
	at := c.Repo.Git.Snapshot()
	matching := func(kind, prefix string) (found []listedRef) {
		if cmp.Or(in.Kind, kind) != kind {
			return nil
		}
		for ref, id := range at.Under(prefix) {
			if name := strings.TrimPrefix(ref, prefix); strings.Contains(strings.ToLower(name), strings.ToLower(in.Match)) {
				found = append(found, listedRef{kind: kind, name: name, ref: ref, id: id})
			}
		}
		return found
	}
	tags := matching("tag", refs.Tags)
	for i, tag := range tags {
		date, err := tagDates.Get(tag.id, func() (int64, error) { return object.Created(c.Repo.Git, tag.id) })
		if err != nil {
			return nil, err
		}
		tags[i].date = date
	}
	slices.SortFunc(tags, func(a, b listedRef) int { return cmp.Or(cmp.Compare(b.date, a.date), cmp.Compare(b.name, a.name)) })

	listed := ops.PageOf(append(matching("branch", refs.Heads), tags...), in.Page)
	out := make([]api.Ref, len(listed))
	var commits []*api.Commit
	for i, l := range listed {
		out[i] = api.Ref{Name: l.name, Kind: l.kind, Rev: at.Revision(l.ref)}
		target, kind, _, err := object.Peel(c.Repo.Git, l.id)
		if err != nil {
			return nil, err
		}
		if kind == object.KindCommit {
			if out[i].Commit, err = summary(c.Repo, target); err != nil {
				return nil, err
			}
			commits = append(commits, &out[i].Commit)
		}
	}
	return out, applyMailmap(ctx, c.Repo, commits...)
}

// isProtected reports whether a revision is the name of a protected branch or a tag that stands at a commit.
func isProtected(repo *host.Repo, rev string, commit object.ID) bool {
	at, branch := repo.Git.Snapshot(), strings.TrimPrefix(rev, refs.Heads)
	if at.Get(refs.Heads+branch) == commit && (branch == at.Trunk() || repo.Places.PolicyAt(at).Protects(branch)) {
		return true
	}
	tag := refs.Tags + strings.TrimPrefix(rev, refs.Tags)
	tagged, err := repo.Git.PeelTag(tag, at.Get(tag))
	return err == nil && tagged == commit
}
