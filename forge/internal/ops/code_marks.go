package ops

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
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/refs"
)

// placeAt is a Place as it stood at a revision. The empty one is the latest.
func (c Call) placeAt(name, revision string) (places.Place, error) {
	p, err := c.Repo.Places.Find(name)
	if err != nil || revision == "" || revision == strconv.Itoa(p.Revision) || revision == hash(p.Head) {
		return p, err
	}
	revisions, err := c.Repo.Places.Revisions(p)
	at := slices.IndexFunc(revisions, func(r places.Revision) bool { return revision == strconv.Itoa(r.Number) || revision == hash(r.Head) })
	if at < 0 {
		return p, cmp.Or(err, noRevision(p))
	}
	then := revisions[at]
	// Not open, so that its base is the one that it had then.
	p.Head, p.Base, p.Revision, p.State = then.Head, then.Base, then.Number, ""
	return p, err
}

func noRevision(p places.Place) error {
	return fault.New(fault.NotFound, "%s has no such revision", p.Name).Hint("give a number from 1 to %d", p.Revision)
}

func (c Call) placeFiles(ctx context.Context, objects *refs.Quarantine, p places.Place, since string) ([]changes.File, error) {
	from, err := report.DiffBase(ctx, c.Repo.Places, objects, p, since)
	if err != nil {
		return nil, err
	}
	return c.changesTo(ctx, objects, from, p.Head)
}

// versionOf covers both sides, since a file that is put over a new base can change without new content.
func versionOf(f changes.File) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %o %o %s %s", f.Path, f.OldPath, f.From.Mode, f.To.Mode, f.From.ID, f.To.ID))
	return hex.EncodeToString(sum[:16])
}

func (c Call) placeChanges(ctx context.Context, in api.PlaceChanges) (out api.Diff, err error) {
	p, err := c.placeAt(in.Place, in.Revision)
	if err != nil {
		return out, err
	}
	objects := c.Repo.Git.NewQuarantine()
	defer objects.Close()
	whole, err := c.placeFiles(ctx, objects, p, "")
	files := whole
	if err == nil && in.Since != "" {
		files, err = c.placeFiles(ctx, objects, p, in.Since)
	}
	if err == nil {
		out, err = changes.Show(ctx, objects, files, in.DiffPart)
	}
	if err != nil {
		return out, err
	}
	out.Head = hash(p.Head)
	marks, err := c.Accounts.Marks.Marks(ctx, c.viewer(p))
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
	standing := func(path string) (version string, marked bool) {
		if f := byPath[path]; f != nil {
			version = versionOf(*f)
			_, marked = slices.BinarySearch(marks, version)
		}
		return version, marked
	}
	for i, f := range out.Files {
		out.Files[i].Version, out.Files[i].Reviewed = standing(f.Path)
	}
	for i := 0; i < len(listed) && out.Reviewed < len(marks); i++ {
		if _, marked := standing(listed[i].Path); marked {
			out.Reviewed++
		}
	}
}

func (c Call) viewer(p places.Place) accounts.Viewer {
	return accounts.Viewer{Repo: c.Repo.Name, Place: p.ID, Actor: c.Account.Name}
}

// placeInPerson keeps visitors and runs out of anyone's private notes.
func (c Call) placeInPerson(ctx context.Context, name string) (places.Place, error) {
	if err := c.Authorize(ctx, core.Need{Permission: access.HoldTokens}); err != nil {
		return places.Place{}, err
	}
	return c.Repo.Places.Find(name)
}

func (c Call) placeMark(ctx context.Context, in api.PlaceMark) (api.Mark, error) {
	p, err := c.placeInPerson(ctx, in.Place)
	if err != nil {
		return api.Mark{}, err
	}
	objects := c.Repo.Git.NewQuarantine()
	defer objects.Close()
	files, err := c.placeFiles(ctx, objects, p, "")
	at := slices.IndexFunc(files, func(f changes.File) bool { return f.Path == in.Path })
	if at < 0 {
		return api.Mark{}, cmp.Or[error](err, changes.ErrNoSuchFile)
	}
	version := versionOf(files[at])
	if !in.Undo && cmp.Or(in.Version, version) != version {
		return api.Mark{}, fault.New(fault.Conflict, "the file has changed since you read it").Hint("read it again in revision %d", p.Revision)
	}
	return api.Mark{Path: in.Path, Reviewed: !in.Undo}, c.Accounts.Marks.SetMark(ctx, c.viewer(p), version, !in.Undo)
}

func (c Call) placeSeen(ctx context.Context, in api.PlaceSeen) (api.Seen, error) {
	p, err := c.placeInPerson(ctx, in.Place)
	if err != nil {
		return api.Seen{}, err
	}
	if in.Revision > p.Revision {
		return api.Seen{}, noRevision(p)
	}
	visits, err := c.Accounts.Marks.Visit(ctx, c.viewer(p), in.Revision)
	return api.Seen(visits), err
}
