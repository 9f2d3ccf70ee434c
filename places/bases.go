package places

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxSquashSearch is how many of the trunk's commits are searched for a squash of what a Place builds on.
const maxSquashSearch = 1000

// merging is a Place on its way onto the trunk, as the change from one base.
type merging struct {
	Place
	at      *refs.Snapshot
	objects *refs.Quarantine
	commits []object.ID // that the trunk lacks
	base    object.ID
	tree    object.ID // the result
}

// checkOneBase refuses a Place that parts from the trunk in several places, if it matters which is taken.
// The diff from just one could bring back what the trunk has removed, or hide what the Place removes.
func (m merging) checkOneBase(ctx context.Context) error {
	sinceBase, err := m.objects.History().Range(m.Head, m.base)
	if err != nil || len(sinceBase) == len(m.commits) {
		return err
	}
	tree, conflicts, err := m.objects.Merge(ctx, m.at.TrunkTip(), m.Head)
	if err != nil || (tree == m.tree && len(conflicts) == 0) {
		return err
	}
	return fault.New(fault.Conflict, "%s has several merge bases with %s, and its diff is not what a merge would change", m.Name, m.at.Trunk()).
		Hint("%s must merge %s, and push again", m.Owner, m.at.Trunk())
}

// checkSquashed refuses a Place that builds on one which has been squashed, if git would pass over what it takes back of that.
func (m merging) checkSquashed(ctx context.Context) error {
	squashed, err := m.squashed()
	if err != nil || len(squashed) == 0 {
		return err
	}
	trunk, err := object.TreeOf(m.objects, m.at.TrunkTip())
	if err != nil {
		return err
	}
	tree, conflicts, err := m.objects.Merge(ctx, standIn(m.objects, trunk, append(squashed, m.base)...), m.Head)
	if err != nil || (tree == m.tree && len(conflicts) == 0) {
		return err
	}
	head := squashed[len(squashed)-1]
	return fault.New(fault.Conflict, "%s builds on commit %s, which has landed in a squash, and a merge would not apply just what it changes after that", m.Name, head.Short()).
		Hint("%s must run `git fetch && git rebase --onto origin/%s %s`, and push again with --force", m.Owner, m.at.Trunk(), head.Short())
}

// squashed lists, parents first, the latest of the Place's earlier commits that each squash has brought to the trunk.
func (m merging) squashed() ([]object.ID, error) {
	id, own, landed := m.at.TrunkTip(), commitSetOf(m.commits), commitSet{}
	for i := 0; i < maxSquashSearch && len(m.commits) > 1 && id != m.base; i++ {
		commit, err := object.ReadCommit(m.objects, id)
		if err != nil {
			return nil, err
		} else if len(commit.Parents) == 0 {
			break
		}
		id = commit.Parents[0]
		_, trailer, _ := strings.Cut(commit.Message, "\nBailey-Head: ")
		line, _, _ := strings.Cut(trailer, "\n")
		if head, other := object.ParseID(line); other == nil && len(commit.Parents) == 1 {
			shared, err := own.latestIn(m.objects, head, id)
			if err != nil {
				return nil, err
			}
			landed[shared] = shared != m.Head
		}
	}
	return slices.DeleteFunc(slices.Clone(m.commits), func(id object.ID) bool { return !landed[id] }), nil
}

// commitSet is the commits that a Place would bring to the trunk.
type commitSet map[object.ID]bool

func commitSetOf(commits []object.ID) commitSet {
	set := make(commitSet, len(commits))
	for _, id := range commits {
		set[id] = true
	}
	return set
}

// latestIn is the latest of the set that another head has beyond a commit of the trunk, or zero.
// That head may come from a trailer, and so be anything, or be gone.
func (set commitSet) latestIn(objects *refs.Quarantine, head, trunk object.ID) (object.ID, error) {
	if kind, _, err := objects.Stat(head); object.IsMissing(err) || err == nil && kind != object.KindCommit {
		return object.ID{}, nil
	}
	theirs, err := objects.History().Range(head, trunk)
	for _, id := range slices.Backward(theirs) {
		if set[id] {
			return id, err
		}
	}
	return object.ID{}, err
}
