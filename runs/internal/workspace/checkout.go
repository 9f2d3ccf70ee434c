package workspace

import (
	"cmp"
	"context"
	"math"
	"path"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/sys/unix"
)

// Checkout makes the files those of a state, and touches only what differs. Ignored files stay, unless HEAD's tree has them.
// So do FIFOs, sockets and the like, which a running command may be using.
func (w *Workspace) Checkout(ctx context.Context, src object.Source, head object.ID, state State) error {
	return w.checkout(ctx, &checkout{src: src}, head, state)
}

// Reset is Checkout for a workspace in which nothing runs. Only ignored files stay.
func (w *Workspace) Reset(ctx context.Context, src object.Source, head object.ID, state State) error {
	return w.checkout(ctx, &checkout{src: src, strays: true}, head, state)
}

type checkout struct {
	src     object.Source
	strays  bool
	wanted  map[string]bool // the state's empty folders, and those above them
	room    int64           // for how many more bytes
	changed bool
}

func (w *Workspace) checkout(ctx context.Context, c *checkout, tracked object.ID, state State) error {
	c.wanted, c.room = map[string]bool{}, cmp.Or(w.MaxTotal, math.MaxInt64)
	for _, name := range state.Folders {
		for ; name != "." && name != "/"; name = path.Dir(name) {
			c.wanted[name] = true
		}
	}
	// A changed .gitignore can bring more files to light, so look again after each round.
	const rounds = 5
	for range rounds {
		s, err := w.scan(ctx, c.src, tracked)
		if err != nil {
			return err
		}
		c.changed, tracked = false, state.Files
		err = w.in(func(root dir) error {
			err := root.unlock()
			for _, name := range s.oversized {
				err = cmp.Or(err, root.at(name, dir.make, dir.remove))
			}
			err = cmp.Or(err, c.folder(ctx, root, &w.root, state.Files, ""))
			for _, name := range state.Folders {
				err = cmp.Or(err, root.at(name+"/-", dir.make, func(dir, string) error { return nil }))
			}
			return err
		})
		if err != nil || !c.changed {
			return err
		}
	}
	return errChanging
}

func (c *checkout) folder(ctx context.Context, d dir, f *folder, tree object.ID, prefix string) error {
	if f.id == tree && !f.untidy {
		return nil
	}
	if len(prefix) > object.MaxPathLength {
		return object.ErrPathTooLong
	}
	entries, err := readSorted(c.src, tree)
	for _, name := range f.strays {
		if c.strays {
			err = cmp.Or(err, d.remove(name))
		}
	}
	for _, n := range f.nodes {
		if err == nil && !find(entries, n.Name).Exists() {
			err = c.remove(ctx, d, n, prefix)
		}
	}
	for _, e := range entries {
		// An imported history was never checked for names like these.
		unsafe := e.Name == "." || e.Name == ".." || strings.EqualFold(e.Name, gitDir) || strings.Contains(e.Name, "/")
		if err = cmp.Or(err, context.Cause(ctx)); err == nil && !unsafe {
			err = c.put(ctx, d, f.node(e.Name), e, prefix)
		}
	}
	return err
}

func (c *checkout) remove(ctx context.Context, d dir, n node, prefix string) error {
	if n.folder == nil {
		c.changed = true
		return d.remove(n.Name)
	}
	err := c.enter(ctx, d, n.Name, n.folder, object.ID{}, prefix)
	if !c.wanted[prefix+n.Name] {
		_ = unix.Unlinkat(d.fd, n.Name, unix.AT_REMOVEDIR) // it stays if it has ignored files
	}
	return err
}

func (c *checkout) put(ctx context.Context, d dir, was node, e object.Entry, prefix string) error {
	switch {
	case was.Node == e.Node && (was.folder == nil || !was.folder.untidy):
		return nil
	case e.Mode == object.ModeDir:
		return c.enter(ctx, d, e.Name, cmp.Or(was.folder, &folder{}), e.ID, prefix)
	case e.Mode == object.ModeSubmodule:
		c.changed = true
		return c.enter(ctx, d, e.Name, &folder{}, object.ID{}, prefix)
	}
	c.changed = true
	_, size, _ := c.src.Stat(e.ID)  // Open fails alike
	if c.room -= size; c.room < 0 { // a small tree can name one large blob many times
		return errTooLong
	}
	content, err := c.src.Open(e.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	return d.write(e.Name, e.Mode, content)
}

func (c *checkout) enter(ctx context.Context, d dir, name string, f *folder, tree object.ID, prefix string) error {
	sub, err := d.make(name)
	if err != nil {
		return err
	}
	defer sub.close()
	return c.folder(ctx, sub, f, tree, prefix+name+"/")
}
