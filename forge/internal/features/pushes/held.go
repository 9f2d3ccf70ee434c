package pushes

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

func pushChanges(ctx context.Context, c *host.Call, in api.PushChanges) (out api.Diff, err error) {
	err = c.Repo.Jailer.Pushes.Inspect(ctx, in.ID, func(held jailer.Record, objects *refs.Quarantine) error {
		if in.Commit != "" {
			out, err = compareHeldCommit(ctx, c.Repo, held, objects, in)
			return err
		}
		at := slices.IndexFunc(held.Updates, func(u refs.Update) bool {
			return u.Ref == in.Ref || u.Ref == refs.Heads+in.Ref || (in.Ref == "" && !u.New.IsZero())
		})
		if at < 0 && in.Ref != "" {
			return fault.New(fault.NotFound, "push %s does not update that ref", held.ID).Hint("`push show {repo} %s` lists its updates", held.ID)
		}
		if at < 0 || held.Updates[at].New.IsZero() {
			return nil
		}
		head, kind, _, err := object.Peel(objects, held.Updates[at].New)
		if err != nil || kind != object.KindCommit {
			return err
		}
		target, err := c.Repo.Places.HeldTarget(held, held.Updates[at])
		if err != nil {
			return err
		}
		base, err := objects.History().MergeBase(head, target)
		if err == nil {
			out, err = view.Compare(ctx, c.Repo, objects, base, head, in.DiffPart)
		}
		return err
	})
	return out, err
}

// maxHeldFile bounds `push raw`. It reads a file whole, so that a slow reader cannot hold up a decision on any push.
const maxHeldFile = 16 << 20

func pushRaw(ctx context.Context, c *host.Call, in api.PushRaw) (api.Raw, error) {
	var content []byte
	err := c.Repo.Jailer.Pushes.Inspect(ctx, in.ID, func(held jailer.Record, objects *refs.Quarantine) (err error) {
		blob, _ := object.ParseID(in.Blob)
		switch kind, size, err := objects.Stat(blob); {
		case object.IsMissing(err) || (err == nil && kind != object.KindBlob):
			return fault.New(fault.NotFound, "push %s has no file with that object ID", held.ID).Hint("`push changes {repo} %s --json` shows the IDs", held.ID)
		case err != nil:
			return err
		case size > maxHeldFile:
			return fault.New(fault.Limit, "the file is past the limit of %d MiB for a held push", maxHeldFile>>20).Hint("ask %s for it", held.Actor.Name)
		}
		content, err = object.ReadAs(objects, blob, object.KindBlob)
		return err
	})
	if err != nil {
		return api.Raw{}, err
	}
	return view.Bytes(ctx, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Limits on `push show`.
const (
	maxPushCommits = 50 // beside those that a finding names
	maxPushPlaces  = 20 // refs whose Place is looked for
)

// heldCommits lists the commits that a held push adds to its refs and that their targets lack, parents first.
// Those that a finding names are always among them.
func heldCommits(repo *host.Repo, held jailer.Record, objects *refs.Quarantine) (commits []object.ID, err error) {
	seen := map[object.ID]bool{}
	add := func(id object.ID) {
		if !seen[id] {
			seen[id], commits = true, append(commits, id)
		}
	}
	for _, u := range held.Updates {
		head, err := commitOrZero(objects, u.New)
		if err != nil {
			return nil, err
		}
		old, err := commitOrZero(objects, u.Old)
		if err != nil {
			return nil, err
		}
		if head.IsZero() {
			continue
		}
		target, err := repo.Places.HeldTarget(held, u)
		if err != nil {
			return nil, err
		}
		added, err := objects.History().Range(head, old, target)
		if err != nil {
			return nil, err
		}
		for _, id := range added {
			add(id)
		}
	}
	for _, f := range held.Findings {
		if id, err := object.ParseID(f.Commit); err == nil {
			add(id)
		}
	}
	return commits, nil
}

// commitOrZero follows a tag. It is zero for a ref that is deleted, or that names no commit.
func commitOrZero(src object.Source, id object.ID) (object.ID, error) {
	if id.IsZero() {
		return id, nil
	}
	peeled, kind, _, err := object.Peel(src, id)
	if err != nil || kind != object.KindCommit {
		return object.ID{}, err
	}
	return peeled, nil
}

func firstParent(commit object.Commit) object.ID {
	if len(commit.Parents) == 0 {
		return object.ID{}
	}
	return commit.Parents[0]
}

// addHeldCommits gives a push its newest commits, and every one that a finding names. With patches, those also
// get their own patch, since the push's diff hides an edit that a later commit undoes.
func addHeldCommits(ctx context.Context, repo *host.Repo, out *api.Push, patches bool) error {
	return repo.Jailer.Pushes.Inspect(ctx, out.ID, func(held jailer.Record, objects *refs.Quarantine) error {
		ids, err := heldCommits(repo, held, objects)
		if err != nil {
			return err
		}
		out.CommitCount = len(ids)
		room := shownDiffSize
		for i, id := range ids {
			flagged := slices.ContainsFunc(held.Findings, func(f jailer.Finding) bool { return f.Commit == id.String() })
			if !flagged && i < len(ids)-maxPushCommits {
				continue
			}
			commit, err := object.ReadCommit(objects, id)
			if err != nil {
				return err
			}
			shown := api.PushCommit{Commit: view.Commit(id, commit), Flagged: flagged}
			shown.Body = view.CommitBody(commit, shown.Subject)
			if flagged && patches && !out.IsOneCommit() {
				patch := view.PatchBuffer{Limit: room}
				if err := objects.Patch(ctx, &patch, firstParent(commit), id, refs.PatchToRead); err != nil && !patch.Cut {
					return err
				}
				room -= patch.Kept.Len()
				shown.Diff = patch.Kept.String() + view.NoteIf(patch.Cut, "\n[The diff is cut here. `push changes --commit` shows it file by file.]\n")
			}
			out.Commits = append(out.Commits, shown)
		}
		return nil
	})
}

// compareHeldCommit compares one commit of a held push with its first parent.
func compareHeldCommit(ctx context.Context, repo *host.Repo, held jailer.Record, objects *refs.Quarantine, in api.PushChanges) (api.Diff, error) {
	ids, err := heldCommits(repo, held, objects)
	if err != nil {
		return api.Diff{}, err
	}
	ids = slices.DeleteFunc(ids, func(id object.ID) bool { return !strings.HasPrefix(id.String(), strings.ToLower(in.Commit)) })
	if len(ids) != 1 {
		return api.Diff{}, fault.New(fault.NotFound, "--commit does not name one commit of push %s", held.ID).Hint("`push show {repo} %s` lists its commits", held.ID)
	}
	commit, err := object.ReadCommit(objects, ids[0])
	if err != nil {
		return api.Diff{}, err
	}
	return view.Compare(ctx, repo, objects, firstParent(commit), ids[0], in.DiffPart)
}

// placesOf finds the Places that a push opened or revised, or would revise. A Place that only took the name later is left out.
func placesOf(repo *host.Repo, push jailer.Record) (found []api.PushPlace, err error) {
	for _, u := range push.Updates[:min(len(push.Updates), maxPushPlaces)] {
		branch, isBranch := strings.CutPrefix(u.Ref, refs.Heads)
		if !isBranch {
			continue
		}
		p, err := repo.Places.Find(branch)
		if err != nil {
			continue // it has no Place, or a damaged one, and the push must still be shown
		}
		revisions, err := repo.Places.Revisions(p)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(revisions, func(r places.Revision) bool {
			return r.Push == push.ID || (r.Head == u.Old && p.Created.Before(push.Time))
		}) {
			found = append(found, api.PushPlace{ID: p.ID, Name: p.Name})
		}
	}
	return found, nil
}
