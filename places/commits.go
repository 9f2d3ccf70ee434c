package places

import (
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

// PlaceIDTrailer starts the line by which each commit that lands a Place names it.
const PlaceIDTrailer = "Bailey-Place-Id: "

// Landed lists the commits that the forge made to land a promoted Place, newest first, and returns the tip that they were put on.
// Only a rebase makes more than one.
func (p *Place) Landed(src object.Source) (commits []object.ID, before object.ID, err error) {
	for before = p.Commit; !before.IsZero(); {
		commit, err := object.ReadCommit(src, before)
		if err != nil {
			return nil, before, err
		}
		if before != p.Commit && !strings.Contains(commit.Message, "\n"+PlaceIDTrailer+p.ID+"\n") {
			break
		}
		commits, before = append(commits, before), commit.FirstParent()
	}
	return commits, before, nil
}

// A decision about a Place is a decision about its commits, whichever Place holds them later. Git's history
// shows that of a merge. It does not show a squash, or a human's objection, so the index files a Place under
// the commits that those concern, and finds it however long ago that was.

// decidedCommits lists the commits of a Place that have landed in a squash, or that a human has objected to.
func decidedCommits(history *object.History, p *Place) (commits []object.ID, err error) {
	heads, trunk := p.objectedHeads(), p.Base
	if p.State == Promoted {
		heads, trunk = []object.ID{p.Head}, p.Commit // a merge reaches the head, which leaves none
	}
	for _, head := range heads {
		own, err := history.Range(head, trunk)
		if object.IsMissing(err) {
			continue // a record from another forge can name a commit that never came here
		}
		if err != nil {
			return nil, err
		}
		commits = append(commits, own...)
	}
	return commits, nil
}

// SquashedAmong returns those of a head's commits that the branch at tip has had in a squash or a rebase which the head does not build on.
// The zero head builds on none.
func (s *Store) SquashedAmong(history *object.History, tip, head object.ID, commits []object.ID) (map[object.ID]bool, error) {
	sharing, err := s.index.Sharing(commits)
	if err != nil {
		return nil, err
	}
	squashed := map[object.ID]bool{}
	for _, p := range sharing {
		if p.State != Promoted {
			continue
		}
		merged, err := history.Reaches(head, p.Commit)
		if err != nil {
			return nil, err
		}
		onBranch, err := history.Reaches(tip, p.Commit)
		if err != nil {
			return nil, err
		}
		if merged || !onBranch {
			continue
		}
		landed, err := decidedCommits(history, p)
		if err != nil {
			return nil, err
		}
		for _, id := range landed {
			squashed[id] = true
		}
	}
	return squashed, nil
}

// Sharing returns the Places, open or closed, that landed one of these commits in a squash or met an objection with one.
func (s *Store) Sharing(commits []object.ID) ([]*Place, error) { return s.index.Sharing(commits) }
