package jailer

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const maxCommits = 100_000

// span is a move of a ref, and where the trunk was at the time.
type span struct{ Trunk, Old, New object.ID }

// work is what one ref update brings.
type work struct {
	span
	ref    string
	forced bool
	// commits are on neither the trunk nor the ref's old value, whether or not the repository has them.
	commits []*commit
	// net is the whole difference from the merge base with the trunk. A merge can undo the trunk's
	// changes with no commit showing it.
	net []edit
	// fresh is the part of net that the ref's old value did not have.
	fresh []edit
	// before is the net change of the ref's old value.
	before []edit
	// settled is set for a protected branch. It lives on beside the trunk, so what it had is not measured again.
	settled bool
	// carried are the commits that conditions count.
	carried []object.ID
	waivers waivers
}

type commit struct {
	id    object.ID
	order int
	ours  bool   // the forge writes its message and signs it, so only its files are judged
	edits []edit // for a merge, only what differs from every parent
}

// edit is a change, and the commit that answers for it.
type edit struct {
	object.Change
	commit object.ID
	order  int
	// twin is the other path of a rename that leaves the content as it was.
	twin string
	// lasting is set for part of a net change, as opposed to one commit's step on the way there.
	lasting bool
}

// transition identifies a change whichever commit makes it, so that it is known again after a rebase.
type transition struct {
	path     string
	from, to object.Node
}

func (e edit) transition() transition { return transition{e.Path, e.From[0], e.To} }

func (e edit) finding(rule, message string) Finding {
	return Finding{Rule: rule, Commit: commitName(e.commit), Path: e.Path, Message: message, order: e.order}
}

func (w *work) isBranch() bool { return strings.HasPrefix(w.ref, refs.Heads) }

// edits lists what the commits change, and then what only the net change shows.
func (w *work) edits() []edit {
	var all []edit
	for _, c := range w.commits {
		all = append(all, c.edits...)
	}
	return append(all, w.fresh...)
}

// blamed names, for each net change, the last commit that touched its path.
func (w *work) blamed(net []edit) []edit {
	last := map[string]edit{}
	for _, c := range w.commits {
		for _, e := range c.edits {
			last[e.Path] = e
		}
	}
	net = slices.Clone(net)
	for i, e := range net {
		if by, ok := last[e.Path]; ok {
			net[i].commit, net[i].order = by.commit, by.order
		}
	}
	return net
}

func (t *trial) workOf(ctx context.Context, ref string, s span, kind object.Kind) (*work, error) {
	w := &work{span: s, ref: ref}
	if kind != object.KindCommit {
		c, err := t.bareContent(ctx, s.New, kind)
		w.commits = []*commit{c}
		return w, err
	}
	ids, err := t.Objects.History().Range(s.New, s.Trunk, s.Old)
	if len(ids) > 0 && strings.HasPrefix(ref, refs.Tags) { // only maintainers tag, and what a branch has, perhaps by an import, is in already
		ids, err = t.Objects.History().Range(s.New, append(slices.Collect(maps.Values(maps.Collect(t.At.Under(refs.Heads)))), s.Old)...)
	}
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		c, err := t.commit(ctx, id)
		if err != nil {
			return nil, err
		}
		w.commits = append(w.commits, c)
	}
	if w.carried = ids; !w.isBranch() {
		return w, nil
	}
	if w.net, err = t.netChange(ctx, s.Trunk, s.New); err != nil {
		return nil, err
	}
	w.before, err = t.netChange(ctx, s.Trunk, s.Old)
	had := transitionsOf(w.before)
	w.fresh = w.blamed(slices.DeleteFunc(slices.Clone(w.net), func(e edit) bool { return had[e.transition()] }))
	return w, err
}

func transitionsOf(edits []edit) map[transition]bool {
	set := make(map[transition]bool, len(edits))
	for _, e := range edits {
		set[e.transition()] = true
	}
	return set
}

func (t *trial) commit(ctx context.Context, id object.ID) (*commit, error) {
	if c := t.commits[id]; c != nil {
		return c, nil
	}
	if len(t.commits) >= maxCommits {
		return nil, fault.New(fault.Limit, "the push has more than the limit of %d new commits", maxCommits).Hint("push the history in parts, oldest first")
	}
	parsed, err := object.ReadCommit(t.Objects, id)
	if err != nil {
		return nil, err
	}
	c := &commit{id: id, order: len(t.commits) + 1}
	t.commits[id] = c
	c.edits, err = t.diff(ctx, c, parsed.Parents...)
	return c, err
}

// bareContent treats a tagged blob or tree like a commit that adds it.
func (t *trial) bareContent(ctx context.Context, id object.ID, kind object.Kind) (*commit, error) {
	changes := []object.Change{{From: []object.Node{{}}, To: object.Node{Mode: object.ModeFile, ID: id}}}
	var err error
	if kind == object.KindTree {
		changes, err = t.changes(ctx, id)
	}
	c := &commit{}
	c.edits = c.answerFor(changes)
	return c, err
}

func (t *trial) netChange(ctx context.Context, trunk, tip object.ID) ([]edit, error) {
	if tip.IsZero() {
		return nil, nil
	}
	base, err := t.Objects.History().MergeBase(tip, trunk)
	if err != nil {
		return nil, err
	}
	return t.lastingDiff(ctx, &commit{id: tip, order: len(t.commits)}, base)
}

func (t *trial) lastingDiff(ctx context.Context, c *commit, base object.ID) ([]edit, error) {
	edits, err := t.diff(ctx, c, base)
	for i := range edits {
		edits[i].lasting = true
	}
	return edits, err
}

func (t *trial) diff(ctx context.Context, c *commit, against ...object.ID) ([]edit, error) {
	trees := append([]object.ID{c.id}, against...)
	for i, id := range trees {
		var err error
		if trees[i], err = object.TreeOf(t.Objects, id); err != nil {
			return nil, err
		}
	}
	changes, err := t.changes(ctx, trees[0], trees[1:]...)
	return c.answerFor(changes), err
}

func (c *commit) answerFor(changes []object.Change) []edit {
	edits := make([]edit, len(changes))
	removed := map[object.ID][]int{}
	for i, change := range changes {
		edits[i] = edit{Change: change, commit: c.id, order: c.order}
		// A submodule can name any hash, and nobody has looked at what is behind it.
		if !change.To.Exists() && change.From[0].HasBlob() {
			removed[change.From[0].ID] = append(removed[change.From[0].ID], i)
		}
	}
	for i, e := range edits {
		if sources := removed[e.To.ID]; len(sources) > 0 && e.To.HasBlob() && !e.From[0].Exists() {
			edits[i].twin, edits[sources[0]].twin = edits[sources[0]].Path, e.Path
			removed[e.To.ID] = sources[1:]
		}
	}
	return edits
}

// brings finds an object among the commit itself, the files that it changes and their folders.
func (c *commit) brings(src object.Source, id object.ID) (at string, found bool) {
	tree, _ := object.TreeOf(src, c.id)
	if c.id == id || tree == id {
		return "", true
	}
	tried := map[string]bool{".": true, "/": true}
	for _, e := range c.edits {
		if e.To.ID == id {
			return e.Path, true
		}
		for dir := path.Dir(e.Path); !tried[dir]; dir = path.Dir(dir) {
			tried[dir] = true
			if node, _ := object.Lookup(src, tree, dir); node.ID == id {
				return dir, true
			}
		}
	}
	return "", false
}
