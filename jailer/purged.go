package jailer

import (
	"context"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// PurgedRef has a commit for each purge of content. Its tip lists the commits that may not come back.
	PurgedRef     = refs.Hidden + "purged"
	purgedVersion = 1
	rulePurged    = "purged"
)

// purged lists the first rewritten commits of each purged history. Any push of an old history includes one of them.
type purged struct {
	Version int         `json:"version"`
	Commits []object.ID `json:"commits"`
}

func readPurged(src object.Source, at *refs.Snapshot) (record purged, err error) {
	if tip := at.Get(PurgedRef); !tip.IsZero() {
		err = refs.ReadRecord(src, tip, purgedVersion, &record)
	}
	return record, err
}

// Bar returns the update after which no push may bring these commits back. It puts the new record into objects.
func (j *Jailer) Bar(objects *refs.Quarantine, forge refs.Signer, at *refs.Snapshot, commits []object.ID) (u refs.Update, err error) {
	before, err := readPurged(j.repo, at)
	if err != nil {
		return u, err
	}
	u = refs.Update{Ref: PurgedRef, Old: at.Get(PurgedRef)}
	u.New, err = objects.PutRecord(forge, "Purged", purged{purgedVersion, append(append([]object.ID{}, before.Commits...), commits...)}, u.Old)
	return u, err
}

// checkPurged keeps a clone from before a purge from undoing it.
func (j *judge) checkPurged(_ context.Context, w *work) error {
	barred, err := readPurged(j.Objects, j.At)
	for _, c := range w.commits {
		if slices.Contains(barred.Commits, c.id) {
			j.report.add(Finding{Rule: rulePurged, Commit: c.id.String(), order: c.order, Message: fmt.Sprintf(
				"A purge has rewritten this commit and those after it, and the push would bring them back. "+
					"Clone again, and move only your own commits onto origin/%s, with git cherry-pick or git am.", j.At.Trunk())})
		}
	}
	return err
}
