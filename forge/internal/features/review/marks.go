package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/changes"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/refs"
)

func (svc *service) markOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.PlaceChangesOp, svc.placeChanges, view.PrintChanges),
		ops.Handle(api.PlaceMarkOp, svc.placeMark, nil),
		ops.Handle(api.PlaceSeenOp, svc.placeSeen, nil),
	}
}

// placeAt is a Place as it stood at a revision. The empty one is the latest.
func placeAt(repo *host.Repo, name, revision string) (places.Place, error) {
	p, err := repo.Places.Find(name)
	if err != nil || revision == "" || revision == strconv.Itoa(p.Revision) || revision == view.Hash(p.Head) {
		return p, err
	}
	revisions, err := repo.Places.Revisions(p)
	if err != nil {
		return p, err
	}
	at := slices.IndexFunc(revisions, func(r places.Revision) bool {
		return revision == strconv.Itoa(r.Number) || revision == view.Hash(r.Head)
	})
	if at < 0 {
		return p, noRevision(p)
	}
	then := revisions[at]
	// Not open, so that its base is the one that it had then.
	p.Head, p.Base, p.Revision, p.State = then.Head, then.Base, then.Number, ""
	return p, err
}

func noRevision(p places.Place) error {
	return fault.New(fault.NotFound, "%s has no such revision", p.Name).Hint("give a number from 1 to %d", p.Revision)
}

func placeFiles(ctx context.Context, repo *host.Repo, objects *refs.Quarantine, p places.Place, since string) ([]changes.File, error) {
	from, err := report.DiffBase(ctx, repo.Places, objects, p, since)
	if err != nil {
		return nil, err
	}
	return view.ChangesTo(ctx, repo, objects, from, p.Head, p.BranchTip(repo.Git.Snapshot()))
}

// versionOf covers both sides, since a file that is put over a new base can change without new content.
func versionOf(f changes.File) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %o %o %s %s", f.Path, f.OldPath, f.From.Mode, f.To.Mode, f.From.ID, f.To.ID))
	return hex.EncodeToString(sum[:16])
}

func (svc *service) placeChanges(ctx context.Context, c *host.Call, in api.PlaceChanges) (out api.Diff, err error) {
	p, err := placeAt(c.Repo, in.Place, in.Revision)
	if err != nil {
		return out, err
	}
	objects := c.Repo.Git.NewQuarantine()
	defer objects.Close()
	whole, err := placeFiles(ctx, c.Repo, objects, p, "")
	files := whole
	if err == nil && in.Since != "" {
		files, err = placeFiles(ctx, c.Repo, objects, p, in.Since)
	}
	if err == nil {
		out, err = changes.Show(ctx, objects, files, in.DiffPart)
	}
	if err != nil {
		return out, err
	}
	out.Head = view.Hash(p.Head)
	marks, err := svc.Marks.Marks(ctx, viewer(c, p))
	addMarks(&out, whole, files, marks)
	return out, err
}

// addMarks goes by the Place's whole change, whichever part of it is shown.
func addMarks(out *api.Diff, whole, listed []changes.File, marks []string) {
	slices.Sort(marks)
	byPath := make(map[string]*changes.File, len(whole))
	for i := range whole {
		byPath[whole[i].Path] = &whole[i]
	}
	markOf := func(path string) (version string, marked bool) {
		if f := byPath[path]; f != nil {
			version = versionOf(*f)
			_, marked = slices.BinarySearch(marks, version)
		}
		return version, marked
	}
	for i, f := range out.Files {
		out.Files[i].Version, out.Files[i].Reviewed = markOf(f.Path)
	}
	for i := 0; i < len(listed) && out.Reviewed < len(marks); i++ {
		if _, marked := markOf(listed[i].Path); marked {
			out.Reviewed++
		}
	}
}

func viewer(c *host.Call, p places.Place) accounts.Viewer {
	return accounts.Viewer{Repo: c.Repo.Name, Place: p.ID, Actor: c.Account.Name}
}

// placeInPerson keeps visitors and runs out of anyone's private notes.
func placeInPerson(ctx context.Context, c *host.Call, name string) (places.Place, error) {
	if err := c.Authorize(ctx, host.Need{Permission: access.HoldTokens}); err != nil {
		return places.Place{}, err
	}
	return c.Repo.Places.Find(name)
}

func (svc *service) placeMark(ctx context.Context, c *host.Call, in api.PlaceMark) (api.Mark, error) {
	p, err := placeInPerson(ctx, c, in.Place)
	if err != nil {
		return api.Mark{}, err
	}
	objects := c.Repo.Git.NewQuarantine()
	defer objects.Close()
	files, err := placeFiles(ctx, c.Repo, objects, p, "")
	if err != nil {
		return api.Mark{}, err
	}
	at := slices.IndexFunc(files, func(f changes.File) bool { return f.Path == in.Path })
	if at < 0 {
		return api.Mark{}, changes.ErrNoSuchFile
	}
	version := versionOf(files[at])
	if !in.Undo && cmp.Or(in.Version, version) != version {
		return api.Mark{}, fault.New(fault.Conflict, "the file has changed since you read it").Hint("read it again in revision %d", p.Revision)
	}
	return api.Mark{Path: in.Path, Reviewed: !in.Undo}, svc.Marks.SetMark(ctx, viewer(c, p), version, !in.Undo)
}

func (svc *service) placeSeen(ctx context.Context, c *host.Call, in api.PlaceSeen) (api.Seen, error) {
	p, err := placeInPerson(ctx, c, in.Place)
	if err != nil {
		return api.Seen{}, err
	}
	if in.Revision > p.Revision {
		return api.Seen{}, noRevision(p)
	}
	visits, err := svc.Marks.Visit(ctx, viewer(c, p), in.Revision)
	return api.Seen(visits), err
}
