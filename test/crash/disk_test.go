package crash

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
)

// The paths that must survive a power cut. Loose refs, indexes and checkouts are built again.
const (
	repo    = `^repos/[^/]*\.git`
	objects = repo + `/(objects|bailey/pushes/[a-z2-7]{12})(/|$)`
	large   = repo + `/lfs(/|$)`
	// A marker has the next start finish something: a purge, a run or a queued promotion.
	markers = repo + `/bailey/(purging|removing)$|^runs(/[^/]*(/active)?)?$|^queues(/|$)`
	records = repo + `(/(config|HEAD|packed-refs|refs(/bailey(/ledger|/outbox)?)?))?$|` +
		repo + `/bailey(/(tmp|checkpoint|pruned|pushes|(pushes/)?[^/]*\.json|uploads(/.*)?))?$|^(repos|vault_key)$`
)

var (
	promised    = anyOf(objects, large, markers, records)
	commitPoint = anyOf(repo + `/(refs/bailey/(ledger|outbox)|bailey/pushes/[^/]*\.json)$`)
	looseObject = anyOf(`(` + repo + `)/objects/[0-9a-f]{2}/`)
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// A rule says what must be on the disk before something happens.
type rule struct {
	call      string
	to, needs *regexp.Regexp
	erased    bool // it needs the removals of those paths to be
}

var rules = []rule{
	{call: "rename", to: commitPoint, needs: anyOf(objects, large, markers, commitPoint.String())},
	// A repack may be putting objects in place, whose turn comes when it removes their other copy.
	{call: "reply", to: anyOf(), needs: anyOf(large, markers, records)},
	{call: "remove", to: anyOf(objects, repo+`/(refs|bailey/uploads)/`), needs: promised},
	{call: "remove", to: anyOf(repo + `/bailey/purging$`), needs: anyOf(objects, large), erased: true},
}

// disk follows what a power cut would leave, on a file system that promises no more than POSIX:
// content lasts once its file is synced, and a name, or its removal, once its folder is.
type disk struct {
	names   map[string]*file
	fresh   map[string]bool // names that have yet to be synced; false for one that was removed
	dirty   map[*file]bool
	unacked string // a commit point that no reply has followed
}

// file has a size, so that each has an address of its own.
type file struct{ _ byte }

// flush is one sync in a trace.
type flush struct {
	event  int
	target *file
	idle   bool // it found nothing to save
}

// replay fails at the first event that a power cut could have turned into a false acknowledgement or a loss.
func replay(events []event) (flushes []flush, err error) {
	d := &disk{names: map[string]*file{".": {}}, fresh: map[string]bool{}, dirty: map[*file]bool{}}
	for i, e := range events {
		unsaved := len(d.fresh) + len(d.dirty)
		if err := d.apply(e); err != nil {
			return nil, fmt.Errorf("at the %s of %s: %w", e.call, e.path, err)
		}
		if e.call == "sync" {
			flushes = append(flushes, flush{i, d.names[e.path], len(d.fresh)+len(d.dirty) == unsaved})
		}
	}
	return flushes, d.apply(event{call: "accept"})
}

func (d *disk) apply(e event) error {
	for _, r := range rules {
		if r.call == e.call && r.to.MatchString(e.path) {
			if err := d.keeps(r); err != nil {
				return err
			}
		}
	}
	switch e.call {
	case "mkdir":
		return d.add(e.path, &file{})
	case "create":
		return d.add(e.path, cmp.Or(d.names[e.path], &file{}))
	case "write":
		if f := d.names[e.path]; f != nil {
			d.dirty[f] = true
		}
	case "sync":
		delete(d.dirty, d.names[e.path])
		maps.DeleteFunc(d.fresh, func(path string, _ bool) bool { return filepath.Dir(path) == e.path })
	case "link", "rename":
		return d.move(e)
	case "remove":
		delete(d.names, e.path)
		d.fresh[e.path] = false
	case "reply":
		d.unacked = ""
	case "accept":
		if d.unacked != "" {
			return fmt.Errorf("no reply waited for %s", d.unacked)
		}
	}
	return nil
}

func (d *disk) add(path string, f *file) error {
	if d.names[path], d.fresh[path] = f, true; d.dirty[f] && promised.MatchString(path) {
		return fmt.Errorf("%s has its name before its content", path)
	}
	return nil
}

func (d *disk) move(e event) error {
	if commitPoint.MatchString(e.path) {
		d.unacked = e.path
	}
	// A power cut may keep any of these renames, so the next start must know to look.
	if repo := looseObject.FindStringSubmatch(e.path); repo != nil {
		if witness := repo[1] + "/bailey/tmp/entering"; d.names[witness] == nil || d.fresh[witness] {
			return fmt.Errorf("%s is not on the disk", witness)
		}
	}
	for path, f := range maps.Clone(d.names) {
		rest, moves := strings.CutPrefix(path, e.from)
		if !moves || (rest != "" && rest[0] != '/') {
			continue
		}
		synced := rest != "" && !d.fresh[path]
		if e.call == "rename" {
			delete(d.names, path)
			delete(d.fresh, path)
		}
		if err := d.add(e.path+rest, f); err != nil {
			return err
		}
		if synced {
			delete(d.fresh, e.path+rest)
		}
	}
	return nil
}

func (d *disk) keeps(r rule) error {
	for path, exists := range d.fresh {
		if exists != r.erased && r.needs.MatchString(path) {
			return fmt.Errorf("%s is not on the disk", path)
		}
	}
	for path, f := range d.names {
		if d.dirty[f] && r.needs.MatchString(path) {
			return fmt.Errorf("the content of %s is not on the disk", path)
		}
	}
	return nil
}
