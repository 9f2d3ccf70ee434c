package crash

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The paths that must survive a power cut. Loose refs and indexes are built again.
var (
	promised    = regexp.MustCompile(`\.git(/(config|HEAD|packed-refs|refs|refs/bailey|refs/bailey/ledger|bailey|bailey/pushes(/.*\.json|/[a-z2-7]{12}(/.*)?)?|objects(/.*)?))?$`)
	commitPoint = regexp.MustCompile(`\.git/(refs/bailey/ledger|bailey/pushes/[^/]*\.json)$`)
	objects     = regexp.MustCompile(`\.git/(objects|bailey/pushes/[a-z2-7]{12})(/|$)`)
	looseRef    = regexp.MustCompile(`\.git/refs/`)
)

// disk follows what a power cut would leave, on a file system that promises no more than POSIX:
// content lasts once its file is synced, and a name once its folder is.
type disk struct {
	names   map[string]name
	replies int
	unacked string // a commit point that no reply has followed
}

type name struct {
	*file
	synced bool
}

type file struct {
	dirty    bool
	promised bool // under one of its names, at some time
}

// flush is one sync, and the files whose content or name it saved.
type flush struct {
	event, replies int
	target         *file
	saved          []*file
}

func (f flush) savesPromised() bool {
	return slices.ContainsFunc(f.saved, func(saved *file) bool { return saved.promised })
}

func (f flush) repeatedBy(later flush) bool {
	return later.target == f.target && later.replies == f.replies
}

// replay fails at the first event that a power cut could have made a lie or a loss.
func replay(events []event) (syncs []flush, err error) {
	d := &disk{names: map[string]name{}}
	for i, e := range events {
		if e.call == "sync" {
			syncs = append(syncs, flush{i, d.replies, d.names[e.path].file, d.sync(e.path)})
		} else if err := d.apply(e); err != nil {
			return nil, fmt.Errorf("at %v: %w", e, err)
		}
	}
	return syncs, d.apply(event{call: "accept"})
}

func (d *disk) apply(e event) error {
	switch e.call {
	case "mkdir":
		return d.add(e.path, name{file: &file{}})
	case "write":
		if d.names[e.path].file == nil {
			d.names[e.path] = name{file: &file{}}
		}
		d.names[e.path].dirty = true
	case "link", "rename":
		return d.move(e)
	case "remove":
		delete(d.names, e.path)
		if objects.MatchString(e.path) || looseRef.MatchString(e.path) {
			return d.lasts(func(string) bool { return true })
		}
	case "reply":
		d.unacked, d.replies = "", d.replies+1
		return d.lasts(func(path string) bool { return !objects.MatchString(path) }) // their turn was at the commit point
	case "accept":
		if d.unacked != "" {
			return fmt.Errorf("no reply waited for %s", d.unacked)
		}
	}
	return nil
}

func (d *disk) sync(path string) (saved []*file) {
	if n := d.names[path]; n.file != nil && n.dirty {
		n.dirty, saved = false, append(saved, n.file)
	}
	for child, n := range d.names {
		if !n.synced && filepath.Dir(child) == path {
			d.names[child], saved = name{n.file, true}, append(saved, n.file)
		}
	}
	return saved
}

func (d *disk) add(path string, n name) error {
	d.names[path] = n
	if !promised.MatchString(path) {
		return nil
	}
	if n.promised = true; n.dirty {
		return fmt.Errorf("%s has its name before its content", path)
	}
	return nil
}

func (d *disk) move(e event) error {
	if commitPoint.MatchString(e.path) {
		d.unacked = e.path
		if err := d.lasts(objects.MatchString); err != nil {
			return err
		}
	}
	for path, n := range maps.Clone(d.names) {
		rest, moves := strings.CutPrefix(path, e.from)
		if !moves || (rest != "" && rest[0] != '/') {
			continue
		}
		if e.call == "rename" {
			delete(d.names, path)
		}
		if err := d.add(e.path+rest, name{n.file, n.synced && rest != ""}); err != nil {
			return err
		}
	}
	return nil
}

func (d *disk) lasts(matters func(path string) bool) error {
	for path, n := range d.names {
		if (n.dirty || !n.synced) && promised.MatchString(path) && matters(path) {
			return fmt.Errorf("%s is not on the disk", path)
		}
	}
	return nil
}
