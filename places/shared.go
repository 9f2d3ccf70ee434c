package places

import (
	"slices"

	"github.com/bailey-forge/bailey/refs/object"
)

// A decision about a Place is a decision about its commits, whichever Place holds them later. Git's history
// shows that of a merge. It does not show a squash, or a human's objection, so the index files a Place under
// the commits that those concern, and finds it however long ago that was.

// decidedCommits lists the commits of a Place that have landed in a squash, or that a human has objected to.
func decidedCommits(history *object.History, p *Place) (commits []object.ID, err error) {
	heads, trunk := p.doubtedHeads(), p.Base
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

// squashedAmong returns those of a head's commits that the trunk has had in a squash which the head does not build on.
// The zero head builds on none.
func (b *Book) squashedAmong(history *object.History, head object.ID, commits []object.ID) (map[object.ID]bool, error) {
	sharing, err := b.index.Sharing(commits)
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
		if merged {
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

// anyDoubted reports whether a human has objected to one of these commits, in any Place that has not landed.
func (b *Book) anyDoubted(commits []object.ID) (bool, error) {
	sharing, err := b.index.Sharing(commits)
	return slices.ContainsFunc(sharing, func(p *Place) bool { return p.State != Promoted }), err
}

// inheritedRequest is a human's request for changes to another Place, whose reviewed head a Place would bring to the trunk.
type inheritedRequest struct {
	Review
	on *Place
}

// inheritedRequests keeps a request from being passed by a stack, or by pushing the same commits under another name.
// Its author's approval of p answers it.
func (b *Book) inheritedRequests(p *Place, trunk object.ID) (requests []inheritedRequest, err error) {
	commits, err := b.repo.History().Range(p.Head, trunk)
	if err != nil {
		return nil, err
	}
	sharing, err := b.index.Sharing(commits)
	if err != nil {
		return nil, err
	}
	for _, other := range sharing {
		if other.ID == p.ID || other.State == Promoted {
			continue
		}
		for _, r := range other.Reviews {
			approved := slices.ContainsFunc(p.Reviews, func(own Review) bool { return own.Author == r.Author && own.Human && own.Approves && !own.Lapsed })
			if r.Blocks() && !approved && (slices.Contains(commits, r.Head) || slices.Contains(commits, other.Head)) {
				requests = append(requests, inheritedRequest{r, other})
			}
		}
	}
	return requests, nil
}
