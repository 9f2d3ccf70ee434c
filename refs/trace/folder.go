package trace

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/object"
)

// Changes maps the names in a folder to the commit that last changed each.
type Changes map[string]object.ID

// folderWalk finds for all of a folder's entries at once what `git log -1` finds for one. Git 2.39 has no command for
// that, and one child for each entry would take minutes. A walk can be left, and taken up again.
type folderWalk struct {
	entries int

	mu    sync.Mutex
	found Changes
	queue []waiting // the latest commit last; a wrong date costs time, but never changes an answer
}

// waiting is the entries whose search goes on at a commit.
type waiting struct {
	folderAt
	names []string // sorted
}

// folderAt is a folder in a commit.
type folderAt struct {
	commit  object.ID
	parents []object.ID
	date    int64
	tree    object.ID // zero if it is no folder there
}

var folderWalks = memo.New[Version](4<<20, func(w *folderWalk) int { return 100 * w.entries })

// LastChanges searches for the commit that last changed each of some names in a folder. It returns what it has found
// by the deadline, and a later call goes on from there.
func (t *Tracer) LastChanges(ctx context.Context, folder Version, names []string, deadline time.Time) (Changes, error) {
	w, err := folderWalks.Get(folder, func() (*folderWalk, error) { return t.startWalk(folder) })
	if err != nil {
		return nil, err
	}
	for {
		w.mu.Lock()
		for len(names) > 0 && !w.found[names[0]].IsZero() {
			names = names[1:]
		}
		if len(names) == 0 || len(w.queue) == 0 || time.Now().After(deadline) {
			defer w.mu.Unlock()
			return maps.Clone(w.found), nil
		}
		err := t.step(w, folder.Path)
		w.mu.Unlock()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
}

func (t *Tracer) startWalk(folder Version) (*folderWalk, error) {
	at, err := t.folderAt(folder.Commit, folder.Path)
	if err != nil {
		return nil, err
	}
	entries, err := object.ReadTree(t.src, at.tree)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = strings.Clone(e.Name)
	}
	slices.Sort(names)
	return &folderWalk{entries: len(names), found: Changes{}, queue: []waiting{{at, names}}}, nil
}

func (t *Tracer) folderAt(id object.ID, path string) (folderAt, error) {
	commit, err := object.ReadCommit(t.src, id)
	at := folderAt{id, commit.Parents, commit.Committer.When.Unix(), commit.Tree}
	if err != nil || path == "" {
		return at, err
	}
	node, err := object.Lookup(t.src, commit.Tree, path)
	if at.tree = node.ID; node.Mode != object.ModeDir {
		at.tree = object.ID{}
	}
	return at, err
}

// step hands each entry at the latest commit to the first parent that has it unchanged, as git's history simplification
// does. The commit itself changed the rest. If step fails, the walk is as it was.
func (t *Tracer) step(w *folderWalk, path string) error {
	at := w.queue[len(w.queue)-1]
	open := w.takeKnown(at, path)
	var passed []waiting
	for _, id := range at.parents {
		if len(open) == 0 {
			break
		}
		parent, err := t.folderAt(id, path)
		if err != nil {
			return err
		}
		changed, err := t.changedAmong(open, at.tree, parent.tree)
		if err != nil {
			return err
		}
		if len(changed) < len(open) {
			passed = append(passed, waiting{parent, without(open, changed)})
		}
		open = changed
	}
	w.queue = w.queue[:len(w.queue)-1]
	for _, next := range passed {
		w.add(next)
	}
	for _, name := range open {
		w.found[name] = at.commit
	}
	return nil
}

// takeKnown copies what a walk from an earlier commit has found, and returns the other names.
func (w *folderWalk) takeKnown(at waiting, path string) (open []string) {
	earlier, ok := folderWalks.Peek(Version{at.commit, path})
	if !ok || earlier == w {
		return at.names
	}
	earlier.mu.Lock() // a walk locks only those of its ancestors, so no two wait for each other
	defer earlier.mu.Unlock()
	for _, name := range at.names {
		if commit, known := earlier.found[name]; known {
			w.found[name] = commit
		} else {
			open = append(open, name)
		}
	}
	return open
}

func (w *folderWalk) add(next waiting) {
	i, _ := slices.BinarySearchFunc(w.queue, next.date, func(other waiting, date int64) int { return cmp.Compare(other.date, date) })
	for j := i; j < len(w.queue) && w.queue[j].date == next.date; j++ {
		if same := &w.queue[j]; same.commit == next.commit {
			same.names = slices.Concat(same.names, next.names)
			slices.Sort(same.names)
			return
		}
	}
	w.queue = slices.Insert(w.queue, i, next)
}

// changedAmong lists those of some sorted names at which two trees differ.
func (t *Tracer) changedAmong(names []string, now, was object.ID) (changed []string, err error) {
	if now == was {
		return nil, nil
	}
	all, err := object.ChangedNames(t.src, now, was)
	for _, name := range all {
		if i, found := slices.BinarySearch(names, name); found {
			changed = append(changed, names[i])
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed), err
}

func without(names, others []string) []string {
	if len(others) == 0 {
		return names
	}
	kept := make([]string, 0, len(names))
	for _, other := range others {
		i, _ := slices.BinarySearch(names, other)
		kept, names = append(kept, names[:i]...), names[i+1:]
	}
	return append(kept, names...)
}
