package refs

import (
	"context"
	"errors"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// closure is the objects that some tips reach, up to those that the repository already has.
type closure struct {
	q    *Quarantine
	tips []object.ID
	seen map[object.ID]reached
	// earlier is what Connect saw. An import's is too large to copy.
	earlier map[object.ID]reached
	// fresh lists the objects in the quarantine, each after all that it points to. They enter in this
	// order, so that an object in the repository always has its history there. The walk relies on that.
	fresh []object.ID
	stack []object.Entry // the entries of the trees that are being visited
}

type reached struct {
	kind  object.Kind
	paths int32 // how many a tree expands to
}

type link struct {
	id   object.ID
	kind object.Kind // zero if any will do
	done bool        // all that it points to has been visited
}

func (c *closure) known(id object.ID) reached {
	if r, ok := c.seen[id]; ok {
		return r
	}
	return c.earlier[id]
}

// Connect checks that everything which the updates reach is here or in the repository, and within limits.
func (q *Quarantine) Connect(ctx context.Context, updates []Update) error {
	q.connected = nil
	c, err := q.reach(ctx, updates)
	if missing, ok := errors.AsType[*object.MissingError](err); ok {
		return fault.New(fault.Invalid, "the push needs object %s, which is missing from it and from the repository", missing.ID).
			Hint("if your clone is shallow, run `git fetch --unshallow` first; otherwise check it with `git fsck`")
	}
	q.connected = c
	return err
}

// reach builds on what Connect found, if the updates still include its tips.
func (q *Quarantine) reach(ctx context.Context, updates []Update) (*closure, error) {
	c := &closure{q: q, seen: map[object.ID]reached{}}
	tips := map[object.ID]bool{}
	var todo []link
	for _, u := range updates {
		if !u.New.IsZero() {
			tips[u.New] = true
			c.tips, todo = append(c.tips, u.New), append(todo, link{id: u.New})
		}
	}
	if known := q.connected; known != nil && !slices.ContainsFunc(known.tips, func(id object.ID) bool { return !tips[id] }) {
		c.earlier, c.fresh = known.seen, slices.Clip(known.fresh)
	}
	for len(todo) > 0 {
		more, err := c.visit(ctx, todo[len(todo)-1])
		if err != nil {
			return nil, err
		}
		todo = append(todo[:len(todo)-1], more...)
	}
	return c, nil
}

// visit returns the parents of a commit and the target of a tag: chains of those are too long for recursion.
func (c *closure) visit(ctx context.Context, l link) (more []link, err error) {
	if l.done {
		c.fresh = append(c.fresh, l.id)
		return nil, nil
	}
	if l.kind == 0 {
		if l.kind, _, err = c.q.Stat(l.id); err != nil {
			return nil, err
		}
	}
	if l.kind == object.KindTree || l.kind == object.KindBlob {
		_, err := c.visitContent(ctx, l, 0)
		return nil, err
	}
	if fresh, err := c.enter(ctx, l); !fresh {
		return nil, err
	}
	data, err := object.ReadAs(c.q, l.id, l.kind)
	if err != nil {
		return nil, err
	}
	more = []link{{id: l.id, done: true}}
	if l.kind == object.KindTag {
		target, kind, err := object.TagTarget(l.id, data)
		return append(more, link{id: target, kind: kind}), err
	}
	tree, parents, err := object.CommitLinks(l.id, data)
	if err == nil {
		_, err = c.visitContent(ctx, link{id: tree, kind: object.KindTree}, 0)
	}
	for _, parent := range parents {
		more = append(more, link{id: parent, kind: object.KindCommit})
	}
	return more, err
}

func (c *closure) visitContent(ctx context.Context, l link, depth int) (paths int32, err error) {
	if known := c.known(l.id); known.kind == l.kind {
		return known.paths, nil
	}
	if depth > object.MaxDepth+1 {
		return 0, object.ErrPathTooLong
	}
	if fresh, err := c.enter(ctx, l); !fresh {
		return 0, err
	}
	if l.kind == object.KindTree {
		if paths, err = c.visitEntries(ctx, l.id, depth); err != nil {
			return 0, err
		}
		c.seen[l.id] = reached{l.kind, paths}
	}
	c.fresh = append(c.fresh, l.id)
	return paths, nil
}

func (c *closure) visitEntries(ctx context.Context, tree object.ID, depth int) (paths int32, err error) {
	start := len(c.stack)
	if c.stack, err = object.AppendTree(c.stack, c.q, tree); err != nil {
		return 0, err
	}
	for i, end := start, len(c.stack); i < end; i++ {
		var below int32
		switch entry := c.stack[i]; {
		case entry.Mode == object.ModeDir:
			below, err = c.visitContent(ctx, link{id: entry.ID, kind: object.KindTree}, depth+1)
		case entry.HasBlob():
			_, err = c.visitContent(ctx, link{id: entry.ID, kind: object.KindBlob}, depth+1)
		}
		if err != nil {
			return 0, err
		}
		if paths += 1 + below; paths > object.MaxPaths {
			return 0, object.ErrTooManyPaths
		}
	}
	c.stack = c.stack[:start]
	return paths, nil
}

// enter checks that an object exists and has the right kind. It reports whether the walk must go into it.
func (c *closure) enter(ctx context.Context, l link) (fresh bool, err error) {
	kind := c.known(l.id).kind
	if kind == 0 {
		if fresh = c.q.holds(l.id); !fresh && l.kind == object.KindBlob && c.q.repo.objects.Has(l.id) {
			kind = l.kind // most entries of a new tree are unchanged; git checked the kind of the others on arrival
		} else if kind, err = c.kindOf(l); err != nil {
			return false, err
		}
		c.seen[l.id] = reached{kind: kind}
	}
	if kind != l.kind {
		return false, object.WrongKind(l.id, kind, l.kind)
	}
	return fresh, ctx.Err()
}

func (c *closure) kindOf(l link) (object.Kind, error) {
	kind, size, err := c.q.Stat(l.id)
	if err == nil && kind != object.KindBlob && size > odb.MaxStructure {
		err = fault.New(fault.Limit, "%s %s expands past the limit of %d MiB", kind, l.id, odb.MaxStructure>>20).
			Hint("take it out of the commit that adds it, then push again")
	}
	return kind, err
}

// Blobs lists the new blobs that [Quarantine.Connect] has found.
func (q *Quarantine) Blobs() (blobs []object.ID) {
	for _, id := range q.connected.fresh {
		if q.connected.known(id).kind == object.KindBlob {
			blobs = append(blobs, id)
		}
	}
	return blobs
}
