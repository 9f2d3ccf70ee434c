package transcripts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
)

const (
	refPrefix = refs.Hidden + "transcripts/"
	version   = 1
	turnsFile = "turns.json"

	kindAttach, kindDelete = "attach", "attach-delete"
)

// record is one attaching of a session. Each session has a chain of them, and each one's tree has all its turns so far.
type record struct {
	Version  int        `json:"version"`
	Repo     object.ID  `json:"repo"`
	Previous object.ID  `json:"previous,omitzero"`
	ID       string     `json:"id"`
	Place    string     `json:"place"` // its ID
	Head     object.ID  `json:"head"`  // that the Place had then
	Harness  string     `json:"harness"`
	Title    string     `json:"title"`
	Turns    int        `json:"turns"`
	CutAt    int        `json:"cut_at,omitempty"`
	Actor    refs.Actor `json:"actor"`
	Time     time.Time  `json:"time"`

	commit object.ID
}

// idOf starts with the Place's ID, so that its transcripts' refs lie together. Nobody can replace another's.
func idOf(placeID, actor string, s runs.SavedSession) string {
	return fmt.Sprintf("%s-%.4x", placeID, sha256.Sum256(fmt.Appendf(nil, "%q", []string{actor, s.Harness, s.ID})))
}

func read(git *refs.Repo, commit object.ID) (r record, err error) {
	err = refs.ReadRecord(git, commit, version, &r)
	r.commit = commit
	return r, err
}

func find(git *refs.Repo, id string) (record, error) {
	tip := git.Snapshot().Get(refPrefix + id)
	if tip.IsZero() {
		return record{}, fault.New(fault.NotFound, "the repository has no such transcript").Hint("`transcript list {repo} PLACE` shows their IDs")
	}
	r, err := read(git, tip)
	return r, git.NameDamage(refPrefix+id, err)
}

// ofPlace lists the latest record of each of a Place's transcripts, oldest first.
func ofPlace(git *refs.Repo, placeID string) (found []record, err error) {
	for name, tip := range git.Snapshot().Under(refPrefix + placeID + "-") {
		r, err := read(git, tip)
		if git.NoteDamage(name, err) != nil {
			continue
		} else if err != nil {
			return nil, err
		}
		found = append(found, r)
	}
	slices.SortFunc(found, func(x, y record) int { return x.Time.Compare(y.Time) })
	return found, nil
}

// Behind returns the ID of the transcript that was first attached to a Place while it had a commit. If the Place
// has been rebased since, that is its latest. It is empty if the Place has none.
func Behind(r *host.Repo, placeID string, commit object.ID) (string, error) {
	all, err := ofPlace(r.Git, placeID)
	if len(all) == 0 {
		return "", err
	}
	chosen, since := all[len(all)-1].ID, time.Now()
	for _, link := range all {
		for len(all) > 1 {
			has, err := r.Git.History().Reaches(link.Head, commit)
			if err != nil && !object.IsMissing(err) {
				return "", err
			}
			if has && link.Time.Before(since) {
				chosen, since = link.ID, link.Time
			}
			if link.Previous.IsZero() {
				break
			}
			if link, err = read(r.Git, link.Previous); err != nil {
				return "", err
			}
		}
	}
	return chosen, nil
}

type storedTurns struct {
	Version int            `json:"version"`
	Turns   [][]runs.Entry `json:"turns"`
}

func (r record) turns(git *refs.Repo) ([][]runs.Entry, error) {
	file, err := object.LookupAt(git, r.commit, turnsFile)
	if err != nil {
		return nil, err
	}
	data, err := object.ReadAs(git, file.ID, object.KindBlob)
	if err != nil {
		return nil, err
	}
	var stored storedTurns
	err = refs.DecodeVersioned(data, version, &stored)
	return stored.Turns, err
}

// write takes turns that are masked already.
func (r record) write(ctx context.Context, repo *host.Repo, by refs.Signer, turns [][]runs.Entry) error {
	data, err := json.Marshal(storedTurns{version, turns})
	if err != nil {
		return err
	}
	if err := repo.Jailer.Quota.Fits(int64(len(data))); err != nil {
		return err
	}
	at, objects := repo.Git.Snapshot(), repo.Git.NewQuarantine()
	defer objects.Close()
	blob, err := objects.PutFile(int64(len(data)), bytes.NewReader(data))
	if err != nil {
		return err
	}
	r.Version, r.Repo, r.Previous = version, at.RepoID(), at.Get(refPrefix+r.ID)
	message, err := refs.RecordMessage("Attach a session of "+r.Harness, r)
	if err != nil {
		return err
	}
	tree := objects.Put(object.KindTree, object.EncodeTree([]object.Entry{{Name: turnsFile, Node: object.Node{Mode: object.ModeFile, ID: blob}}}))
	commit, err := objects.PutCommit(by, object.Commit{Tree: tree, Parents: []object.ID{r.Previous}, Message: message})
	if err != nil {
		return err
	}
	return admit(ctx, repo, refs.Transaction{Kind: kindAttach, Actor: r.Actor, Objects: objects, Updates: []refs.Update{{Ref: refPrefix + r.ID, Old: r.Previous, New: commit}}})
}

func admit(ctx context.Context, repo *host.Repo, tx refs.Transaction) error {
	_, err := repo.Jailer.Admit(ctx, tx)
	if errors.Is(err, refs.ErrStale) {
		return fault.New(fault.Conflict, "the transcript has just been changed").Hint("try again")
	}
	return err
}
