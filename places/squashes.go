package places

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxSquashSearch is how many of the trunk's commits are searched for a squash of what a Place builds on.
// A merged Place counts as one.
const maxSquashSearch = 1000

// checkSquashed refuses a Place that builds on one which has been squashed, if git would pass over what it takes back of that.
func (m *merging) checkSquashed(ctx context.Context) error {
	if len(m.squashed) == 0 {
		return nil
	}
	trunk, err := object.TreeOf(m.objects, m.at.TrunkTip())
	if err != nil {
		return err
	}
	tree, conflicts, err := m.objects.Merge(ctx, standIn(m.objects, trunk, append(slices.Clone(m.squashed), m.base)...), m.Head)
	if err != nil || (tree == m.tree && len(conflicts) == 0) {
		return err
	}
	return fault.New(fault.Conflict, "%s builds on commit %s, which has landed in a squash, and a merge would not apply just what it changes after that", m.Name, m.lastSquashed().Short()).
		Hint("%s", m.rebaseHint())
}

func (m *merging) lastSquashed() object.ID { return m.squashed[len(m.squashed)-1] }

// rebaseHint offers no merge, which would drop in the owner's clone what the Place takes back.
func (m *merging) rebaseHint() string {
	return fmt.Sprintf("%s must run `git fetch && git rebase --onto origin/%s %s`, and push again with --force; if that squash was reverted, revert the revert too",
		m.Owner, m.at.Trunk(), m.lastSquashed().Short())
}

// findSquashed lists, parents first, the tips of those of the Place's commits that squashes have brought to the trunk.
func (m *merging) findSquashed() (tips []object.ID, err error) {
	landed, err := squashedSince(m.objects, m.at, m.Head)
	below := commitSet{}
	for i := 0; i < len(m.commits) && err == nil; i++ {
		if landed[m.commits[i]] {
			var commit object.Commit
			commit, err = object.ReadCommit(m.objects, m.commits[i])
			below.add(commit.Parents)
		}
	}
	return slices.DeleteFunc(slices.Clone(m.commits), func(id object.ID) bool { return !landed[id] || below[id] }), err
}

// squashedSince is the commits that the trunk has had in squashes since a head parted from it.
func squashedSince(objects withHistory, at *refs.Snapshot, head object.ID) (commitSet, error) {
	since, err := objects.History().Range(at.TrunkTip(), head)
	if err != nil {
		return nil, err
	}
	landed, onTrunk, searched := commitSet{}, commitSet{at.TrunkTip(): true}, 0
	for _, id := range slices.Backward(since) {
		if !onTrunk[id] {
			continue
		}
		if searched++; searched > maxSquashSearch {
			break
		}
		c, err := trunkCommits.Get(trunkCommitKey{recordsAt(at), id}, func() (trunkCommit, error) { return readTrunkCommit(objects, at, id) })
		if err == nil && c.squashed == nil && !c.head.IsZero() { // an import lacked that head, which may have come since
			c.squashed, err = commitsBeyond(objects, c.head, c.before[0])
		}
		if err != nil {
			return nil, err
		}
		onTrunk.add(c.before)
		landed.add(c.squashed)
	}
	return landed, nil
}

// trunkCommit is what the search for squashes needs of a commit.
type trunkCommit struct {
	before   []object.ID // its parents, but for a promoted Place's head
	head     object.ID   // of the Place, if it is a squash
	squashed []object.ID
}

type trunkCommitKey struct {
	records
	commit object.ID
}

// records says whose Places a squash is read by. A purge can rewrite a Place's commits and leave their squash as it is.
type records struct{ repo, purge object.ID }

func recordsAt(at *refs.Snapshot) records { return records{at.RepoID(), at.Get(jailer.PurgedRef)} }

var trunkCommits = memo.New[trunkCommitKey](2<<20, func(c trunkCommit) int { return len(c.head) * (len(c.before) + len(c.squashed)) })

func readTrunkCommit(objects withHistory, at *refs.Snapshot, id object.ID) (trunkCommit, error) {
	commit, err := object.ReadCommit(objects, id)
	c := trunkCommit{before: commit.Parents}
	head, other := object.ParseID(trailer(commit, "Bailey-Head"))
	if err != nil || other != nil || len(c.before) == 0 {
		return c, err
	}
	if len(c.before) > 1 {
		return trunkCommit{before: c.before[:1]}, nil
	}
	// A purge rewrites the record's head and not the trailer's. An import brings no record.
	if record := at.Get(refPrefix + trailer(commit, "Bailey-Place-Id")); !record.IsZero() {
		op, err := readOperation(objects, record)
		if err != nil || op.Place.State != Promoted {
			return c, err
		}
		head = op.Place.Head
	}
	c.head = head
	c.squashed, err = commitsBeyond(objects, head, c.before[0])
	return c, err
}

func trailer(commit object.Commit, name string) string {
	_, rest, _ := strings.Cut(commit.Message, "\n"+name+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
