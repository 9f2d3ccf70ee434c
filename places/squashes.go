package places

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxSquashSearch is how many of the trunk's commits are searched for a squash of what a Place builds on.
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
	return fmt.Sprintf("%s must run `git fetch && git rebase --onto origin/%s %s`, and push again with --force", m.Owner, m.at.Trunk(), m.lastSquashed().Short())
}

// findSquashed lists, parents first, the tips of those of the Place's commits that squashes have brought to the trunk.
func (m *merging) findSquashed() (tips []object.ID, err error) {
	since, err := m.objects.History().Range(m.at.TrunkTip(), m.Head)
	if err != nil {
		return nil, err
	}
	landed := commitSet{}
	for _, id := range since[max(len(since)-maxSquashSearch, 0):] {
		brought, err := m.squashedBy(id)
		if err != nil {
			return nil, err
		}
		landed.add(brought)
	}
	below := commitSet{}
	for _, id := range m.commits {
		if landed[id] {
			commit, err := object.ReadCommit(m.objects, id)
			if err != nil {
				return nil, err
			}
			below.add(commit.Parents)
		}
	}
	return slices.DeleteFunc(slices.Clone(m.commits), func(id object.ID) bool { return !landed[id] || below[id] }), nil
}

// squashedBy lists the commits that one of the trunk's stands for, if it is a squash.
// They come from the Place's record, since a purge leaves the old hash in the trailer Bailey-Head.
func (m *merging) squashedBy(id object.ID) ([]object.ID, error) {
	commit, err := object.ReadCommit(m.objects, id)
	_, trailer, _ := strings.Cut(commit.Message, "\nBailey-Place-Id: ")
	place, _, _ := strings.Cut(trailer, "\n")
	record := m.at.Get(refPrefix + place)
	if err != nil || record.IsZero() || len(commit.Parents) != 1 {
		return nil, err
	}
	op, err := readOperation(m.objects, record)
	if err != nil || op.Place.State != Promoted {
		return nil, err
	}
	return commitsBeyond(m.objects, op.Place.Head, commit.Parents[0])
}
