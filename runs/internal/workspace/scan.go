package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/sys/unix"
)

const (
	gitDir = ".git"
	// maxEmpty bounds the empty folders that a [State] names.
	maxEmpty = 200
)

var errTooLong = fault.New(fault.Limit, "the files together are longer than the disk limit, counting their holes and each hard link").
	Hint("remove the largest, or list them in .gitignore")

// folder is what the latest scan found in one.
type folder struct {
	id     object.ID
	nodes  []node   // by name; a folder without files has no Mode
	strays []string // neither ignored nor fit for a tree: FIFOs, sockets, a nested .git, oversized files
	untidy bool     // it or a folder below has strays, or no files

	trackedID object.ID
	tracked   []object.Entry // by name
}

type node struct {
	object.Entry
	stamp   stamp
	settled bool // any later change shows in the stamp
	folder  *folder
}

// stamp tells a file from an earlier version of it. A command can set every part but the change time.
type stamp struct {
	inode                   uint64
	size, modified, changed int64
}

func (f *folder) entries() []object.Entry {
	entries := make([]object.Entry, 0, len(f.nodes))
	for _, n := range f.nodes {
		if n.Exists() {
			entries = append(entries, n.Entry)
		}
	}
	return entries
}

func (f *folder) node(name string) node {
	if at, found := slices.BinarySearchFunc(f.nodes, name, func(n node, name string) int { return cmp.Compare(n.Name, name) }); found {
		return f.nodes[at]
	}
	return node{}
}

// scan is one look at all files.
type scan struct {
	*Workspace
	src              object.Source
	started          time.Time
	buffer           []byte
	paths            int
	read             int64
	empty, oversized []string
}

// where is a folder's place in a scan.
type where struct {
	prefix    string // its path, with a final slash
	depth     int
	rules     ignoreRules
	ruleBytes int
	ignored   bool // so that only tracked files in it count
}

// scan brings w.root up to date. The files of the tracked tree count even if they are ignored.
func (w *Workspace) scan(ctx context.Context, src object.Source, tracked object.ID) (*scan, error) {
	s := &scan{Workspace: w, src: src, started: time.Now(), buffer: make([]byte, 32<<10)}
	err := w.in(func(root dir) error { return s.folder(ctx, root, &w.root, tracked, where{}) })
	if err != nil {
		w.root = folder{}
	}
	return s, err
}

func (s *scan) folder(ctx context.Context, d dir, f *folder, tracked object.ID, at where) (err error) {
	if f.trackedID != tracked {
		if f.tracked, err = readSorted(s.src, tracked); err != nil {
			return err
		}
		f.trackedID = tracked
	}
	names, err := d.names(s.buffer)
	if s.paths += len(names); s.paths > object.MaxPaths {
		return object.ErrTooManyPaths
	}
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return err
	}
	if len(names) == 0 && at.depth > 0 && !at.ignored && len(s.empty) < maxEmpty {
		s.empty = append(s.empty, at.prefix[:len(at.prefix)-1])
	}
	slices.Sort(names)
	if _, found := slices.BinarySearch(names, ignoreFile); found {
		content, _ := d.read(ignoreFile, maxIgnoreSize+1) // git too passes over one that it cannot read
		if at.ruleBytes += len(content); at.ruleBytes > maxIgnoreSize {
			return fault.New(fault.Limit, "%.300q, with those in the folders above it, is past the limit of %d MiB", at.prefix+ignoreFile, maxIgnoreSize>>20).
				Hint("list folders or patterns there, in place of single files")
		}
		at.rules = at.rules.with(at.prefix, string(content))
	}
	nodes := make([]node, 0, len(names))
	f.strays, f.untidy = nil, false
	for _, name := range names {
		if ctx.Err() != nil { // with many rules, even a folder of ignored files takes long
			return context.Cause(ctx)
		}
		n, err := s.entry(ctx, d, f, name, at)
		if errno, ok := errors.AsType[unix.Errno](err); ok && !errors.Is(errno, fs.ErrNotExist) {
			return fault.New(fault.Invalid, "cannot read %.300q in the workspace: %v", at.prefix+name, errno).Hint("make it readable, remove it, or list it in .gitignore")
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && n.Name != "" {
			nodes, f.untidy = append(nodes, n), f.untidy || (n.folder != nil && n.folder.untidy)
		}
	}
	same := !f.id.IsZero() && slices.EqualFunc(nodes, f.nodes, func(a, b node) bool { return a.Entry == b.Entry })
	if f.nodes = nodes; !same {
		f.id = f.hash()
	}
	f.untidy = f.untidy || len(f.strays) > 0 || f.id == object.EmptyTree
	return nil
}

func (f *folder) hash() object.ID {
	entries := f.entries()
	if len(entries) > 0 && slices.Equal(entries, f.tracked) {
		return f.trackedID // which an old git may have encoded in its own way
	}
	return object.Sum(object.KindTree, object.EncodeTree(entries))
}

// entry returns a node with no name for what does not count.
func (s *scan) entry(ctx context.Context, d dir, f *folder, name string, at where) (n node, err error) {
	var stat unix.Stat_t
	if err := d.stat(name, &stat); err != nil || (name == gitDir && at.depth == 0) {
		return node{}, err
	}
	format, tracked := stat.Mode&unix.S_IFMT, find(f.tracked, name)
	isFolder := format == unix.S_IFDIR
	if isFolder && tracked.Mode == object.ModeSubmodule {
		return node{Entry: object.Entry{Name: name, Node: tracked}}, nil
	}
	if isFolder || !tracked.HasBlob() {
		path := at.prefix + name
		at.ignored = at.ignored || s.Kept[path] || at.rules.ignore(path, isFolder)
		if at.ignored && (!isFolder || tracked.Mode != object.ModeDir) {
			return node{}, nil
		}
		if len(path) > object.MaxPathLength || at.depth >= object.MaxDepth {
			return node{}, object.ErrPathTooLong
		}
	}
	n = node{Entry: object.Entry{Name: name}, stamp: stamp{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}}
	switch {
	case name == gitDir || (!isFolder && format != unix.S_IFREG && format != unix.S_IFLNK):
		f.strays = append(f.strays, name)
		return node{}, nil
	case isFolder:
		at.prefix, at.depth, n.folder = at.prefix+name+"/", at.depth+1, cmp.Or(f.node(name).folder, &folder{})
		sub, err := d.open(name)
		if err != nil {
			return node{}, err
		}
		defer sub.close()
		if err = s.folder(ctx, sub, n.folder, subtree(tracked), at); n.folder.id != object.EmptyTree {
			n.Node = object.Node{Mode: object.ModeDir, ID: n.folder.id}
		}
		return n, err
	case format == unix.S_IFLNK:
		n.Mode = object.ModeSymlink
	case stat.Mode&0o100 != 0:
		n.Mode = object.ModeExecutable
	default:
		n.Mode = object.ModeFile
	}
	if known := f.node(name); known.settled && known.stamp == n.stamp && known.Mode == n.Mode {
		return known, nil
	}
	if s.MaxFile > 0 && stat.Size > s.MaxFile {
		if _, size, _ := s.src.Stat(tracked.ID); size != stat.Size { // no size, for a file that is not tracked
			f.strays, s.oversized = append(f.strays, name), append(s.oversized, at.prefix+name)
			return node{}, nil
		}
	}
	if s.read += stat.Size; s.MaxTotal > 0 && s.read > s.MaxTotal {
		return node{}, errTooLong
	}
	n.settled = s.started.Sub(time.Unix(0, n.stamp.changed)) > clockTick(n.stamp.changed)
	n.ID, err = s.hashFile(d, n.Entry)
	return n, cmp.Or(err, context.Cause(ctx))
}

// clockTick is longer than two changes can lie apart and still get the same time.
func clockTick(changed int64) time.Duration {
	if changed%int64(time.Second) == 0 {
		return 3 * time.Second
	}
	return 25 * time.Millisecond
}

func (s *scan) hashFile(d dir, e object.Entry) (object.ID, error) {
	content, size, err := d.content(e.Name, e.Mode)
	if err != nil {
		return object.ID{}, err
	}
	defer content.Close()
	hash := object.NewHash(object.KindBlob, size)
	_, err = io.CopyBuffer(hash, io.LimitReader(content, size), s.buffer)
	return object.ID(hash.Sum(nil)), err
}
