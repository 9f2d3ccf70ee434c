package jailer

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const maxCommits = 100_000

// span is a move of a ref, and where its target, most often the trunk, was at the time.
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
	// protected is set for a protected branch. Such a branch is never merged into the trunk, so its earlier changes are not counted again.
	protected bool
	// counted are the commits that a rule's condition counts.
	counted []object.ID
	waivers waivers
}

type commit struct {
	id    object.ID
	order int
	ours  bool   // the forge writes its message and signs it, so only its files are judged
	edits []edit // for a merge, only what differs from every parent
}

// edit is a change, and the commit that is reported for it.
type edit struct {
	object.Change
	commit object.ID
	order  int
	// renamed is the other path of a rename that leaves the content as it was.
	renamed string
	// net is set for part of a net change, as opposed to the change of a single commit.
	net bool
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

// attributed names, for each net change, the last commit that touched its path.
func (w *work) attributed(net []edit) []edit {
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

// changeReader works out what ref updates change. It reads each commit once, however many refs of a push reach it.
type changeReader struct {
	objects *refs.Quarantine
	differ  object.Differ
	commits map[object.ID]*commit
	// branches is shared by the tags of a push, which can be thousands on old commits.
	branches func() object.Ancestry
}

func newChangeReader(objects *refs.Quarantine, at *refs.Snapshot) *changeReader {
	return &changeReader{
		objects: objects, differ: object.Differ{Source: objects}, commits: map[object.ID]*commit{},
		branches: sync.OnceValue(func() object.Ancestry {
			return objects.History().Ancestry(slices.Collect(maps.Values(maps.Collect(at.Under(refs.Heads))))...)
		}),
	}
}

func (r *changeReader) workOf(ctx context.Context, ref string, s span, kind object.Kind) (*work, error) {
	w := &work{span: s, ref: ref}
	if kind != object.KindCommit {
		c, err := r.bareContent(ctx, s.New, kind)
		w.commits = []*commit{c}
		return w, err
	}
	var admitted object.Ancestry
	if strings.HasPrefix(ref, refs.Tags) { // only maintainers push tags, and commits on a branch have already been let in
		admitted = r.branches()
	} else {
		admitted = r.objects.History().Ancestry(s.Trunk)
	}
	ids, err := admitted.Range(s.New, s.Old)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		c, err := r.commit(ctx, id)
		if err != nil {
			return nil, err
		}
		w.commits = append(w.commits, c)
	}
	if w.counted = ids; !w.isBranch() {
		return w, nil
	}
	if w.net, err = r.netChange(ctx, s.Trunk, s.New); err != nil {
		return nil, err
	}
	w.before, err = r.netChange(ctx, s.Trunk, s.Old)
	had := make(map[transition]bool, len(w.before))
	for _, e := range w.before {
		had[e.transition()] = true
	}
	w.fresh = w.attributed(slices.DeleteFunc(slices.Clone(w.net), func(e edit) bool { return had[e.transition()] }))
	return w, err
}

func (r *changeReader) commit(ctx context.Context, id object.ID) (*commit, error) {
	if c := r.commits[id]; c != nil {
		return c, nil
	}
	if len(r.commits) >= maxCommits {
		return nil, fault.New(fault.Limit, "the push has more than the limit of %d new commits", maxCommits).Hint("push the history in parts, oldest first")
	}
	parsed, err := object.ReadCommit(r.objects, id)
	if err != nil {
		return nil, err
	}
	c := &commit{id: id, order: len(r.commits) + 1}
	r.commits[id] = c
	c.edits, err = r.diff(ctx, c, parsed.Parents...)
	return c, err
}

// bareContent treats a tagged blob or tree like a commit that adds it.
func (r *changeReader) bareContent(ctx context.Context, id object.ID, kind object.Kind) (*commit, error) {
	changes := []object.Change{{From: []object.Node{{}}, To: object.Node{Mode: object.ModeFile, ID: id}}}
	var err error
	if kind == object.KindTree {
		changes, err = r.changes(ctx, id)
	}
	c := &commit{}
	c.edits = c.editsOf(changes)
	return c, err
}

func (r *changeReader) netChange(ctx context.Context, trunk, tip object.ID) ([]edit, error) {
	if tip.IsZero() {
		return nil, nil
	}
	base, err := r.objects.History().MergeBase(tip, trunk)
	if err != nil {
		return nil, err
	}
	return r.netDiff(ctx, &commit{id: tip, order: len(r.commits)}, base)
}

func (r *changeReader) netDiff(ctx context.Context, c *commit, base object.ID) ([]edit, error) {
	edits, err := r.diff(ctx, c, base)
	for i := range edits {
		edits[i].net = true
	}
	return edits, err
}

func (r *changeReader) diff(ctx context.Context, c *commit, against ...object.ID) ([]edit, error) {
	trees := append([]object.ID{c.id}, against...)
	for i, id := range trees {
		var err error
		if trees[i], err = object.TreeOf(r.objects, id); err != nil {
			return nil, err
		}
	}
	changes, err := r.changes(ctx, trees[0], trees[1:]...)
	return c.editsOf(changes), err
}

func (c *commit) editsOf(changes []object.Change) []edit {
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
			edits[i].renamed, edits[sources[0]].renamed = edits[sources[0]].Path, e.Path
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

// changes lists the paths at which a tree differs from every one of the old trees. Unlike a diff, it
// counts a new empty folder: its name can hold a secret, and it can stand where the policy belongs.
func (r *changeReader) changes(ctx context.Context, tree object.ID, old ...object.ID) ([]object.Change, error) {
	changes, err := r.differ.Changes(ctx, tree, old...)
	if err != nil {
		return nil, err
	}
	// The differ has just been through the same folders, so its limits hold here too.
	return appendEmptyFolders(changes, r.objects, "", tree, old)
}

func appendEmptyFolders(changes []object.Change, src object.Source, dir string, tree object.ID, old []object.ID) ([]object.Change, error) {
	if slices.Contains(old, tree) {
		return changes, nil
	}
	before := map[string][]object.ID{}
	for _, id := range old {
		folders, err := foldersOf(src, id)
		if err != nil {
			return nil, err
		}
		for _, folder := range folders {
			before[folder.Name] = append(before[folder.Name], folder.ID)
		}
	}
	folders, err := foldersOf(src, tree)
	for i := 0; i < len(folders) && err == nil; i++ {
		if folder := folders[i]; folder.ID == object.EmptyTree && len(before[folder.Name]) == 0 {
			changes = append(changes, object.Change{Path: dir + folder.Name, From: []object.Node{{}}, To: folder.Node})
		} else {
			changes, err = appendEmptyFolders(changes, src, dir+folder.Name+"/", folder.ID, before[folder.Name])
		}
	}
	return changes, err
}

func foldersOf(src object.Source, tree object.ID) ([]object.Entry, error) {
	entries, err := object.ReadTree(src, tree)
	return slices.DeleteFunc(entries, func(e object.Entry) bool { return e.Mode != object.ModeDir }), err
}
