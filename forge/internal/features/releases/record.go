package releases

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	refPrefix = refs.Hidden + "releases/"
	version   = 1

	kindCreate, kindDelete = "release", "release-delete"
)

// record is a release. It is the one commit of its ref, and its parent is the commit that was released.
type record struct {
	Version   int                 `json:"version"`
	Repo      object.ID           `json:"repo"`
	Tag       string              `json:"tag"`
	Notes     string              `json:"notes,omitempty"`
	Artifacts []artifact.Artifact `json:"artifacts,omitempty"`
	Actor     refs.Actor          `json:"actor"`
	Time      time.Time           `json:"time"`

	id, commit object.ID
}

// refOf does not use the tag's own name, since a release outlasts its tag, and refs a and a/b cannot both exist.
func refOf(tag string) string { return fmt.Sprintf("%s%.8x", refPrefix, sha256.Sum256([]byte(tag))) }

func read(git *refs.Repo, id object.ID) (r record, err error) {
	if err := refs.ReadRecord(git, id, version, &r); err != nil {
		return r, err
	}
	commit, err := object.ReadCommit(git, id)
	if len(commit.Parents) > 0 {
		r.id, r.commit = id, commit.Parents[0]
	}
	return r, err
}

func find(git *refs.Repo, tag string) (record, error) {
	id := git.Snapshot().Get(refOf(tag))
	if id.IsZero() {
		return record{}, fault.New(fault.NotFound, "there is no release of that tag").Hint("`release list {repo}` shows them")
	}
	r, err := read(git, id)
	return r, git.NameDamage(refOf(tag), err)
}

// all lists the releases, newest first. It is not whole if a record is damaged.
func all(git *refs.Repo) (found []record, whole bool, err error) {
	whole = true
	for name, id := range git.Snapshot().Under(refPrefix) {
		r, err := read(git, id)
		if git.NoteDamage(name, err) != nil {
			whole = false
			continue
		} else if err != nil {
			return nil, false, err
		}
		found = append(found, r)
	}
	slices.SortFunc(found, func(x, y record) int { return y.Time.Compare(x.Time) })
	return found, whole, nil
}

// Released maps the ID of each artifact that a release names to that release's tag.
func Released(r *host.Repo) (map[string]string, error) {
	found, whole, err := all(r.Git)
	if err == nil && !whole {
		err = fault.New(fault.Conflict, "a release's record is damaged, so the forge cannot tell which artifacts to keep").Hint("`bailey doctor` names the fix")
	}
	tags := map[string]string{}
	for _, release := range found {
		for _, a := range release.Artifacts {
			tags[a.ID] = release.Tag
		}
	}
	return tags, err
}

func (r record) write(ctx context.Context, repo *host.Repo, caller identity.Principal) error {
	objects := repo.Git.NewQuarantine()
	defer objects.Close()
	r.Version, r.Repo = version, repo.Git.Snapshot().RepoID()
	message, err := refs.RecordMessage("Release "+r.Tag, r)
	if err != nil {
		return err
	}
	id, err := objects.PutCommit(caller.Signer, object.Commit{Tree: object.EmptyTree, Parents: []object.ID{r.commit}, Message: message})
	if err != nil {
		return err
	}
	tx := refs.Transaction{Kind: kindCreate, Actor: r.Actor, Updates: []refs.Update{{Ref: refOf(r.Tag), New: id}}, Objects: objects}
	if _, err = repo.Jailer.Admit(ctx, tx, jailer.Text{What: "notes", Value: r.Notes}); errors.Is(err, refs.ErrStale) {
		return fault.New(fault.Conflict, "%s has been released already", r.Tag).Hint("to replace it, a maintainer first runs `release delete {repo} %s`", r.Tag)
	}
	return err
}

func (r record) remove(ctx context.Context, repo *host.Repo, by refs.Actor) error {
	_, err := repo.Jailer.Admit(ctx, refs.Transaction{Kind: kindDelete, Actor: by, Updates: []refs.Update{{Ref: refOf(r.Tag), Old: r.id}}})
	if errors.Is(err, refs.ErrStale) {
		return fault.New(fault.Conflict, "the release has just been deleted or replaced").Hint("see `release list {repo}`")
	}
	return err
}
