package crash

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	objects = `\.git/(objects|bailey/pushes/[a-z2-7]{12})(/|$)`
	large   = `\.git/lfs(/|$)`
	// A marker has the next start finish something: a purge, a run or a queued promotion.
	markers = `\.git/bailey/purging$|^runs(/[^/]*(/active)?)?$|^queues(/|$)`
	records = `\.git(/(config|HEAD|packed-refs|refs(/bailey(/ledger|/outbox)?)?|bailey(/(tmp|pushes|[^/]*\.json|pushes/[^/]*\.json|pruned|uploads(/.*)?))?))?$|^repos$`
	history = `^runs/.*/pack/pack-`
	anyName = objects + "|" + large + "|" + markers + "|" + records
)

var (
	commitPoint = regexp.MustCompile(`\.git/(refs/bailey/(ledger|outbox)|bailey/pushes/[^/]*\.json)$`)
	looseObject = regexp.MustCompile(`^(.*\.git)/objects/[0-9a-f]{2}/`)
	// Loose refs and indexes are built again, so they are not among these.
	promised = regexp.MustCompile(anyName)
)

// A rule says what must be on the disk before something happens.
type rule struct {
	call      string
	to, needs *regexp.Regexp
	erased    bool // it needs those names gone
}

var rules = []rule{
	{call: "rename", to: commitPoint, needs: regexp.MustCompile(objects + "|" + large + "|" + markers)},
	// A repack may be putting objects in place, whose turn comes when it removes their other copy.
	{call: "reply", to: regexp.MustCompile(""), needs: regexp.MustCompile(large + "|" + markers + "|" + records)},
	{call: "remove", to: regexp.MustCompile(objects + `|\.git/refs/|\.git/bailey/uploads/`), needs: promised},
	{call: "remove", to: regexp.MustCompile(`\.git/bailey/purging$`), needs: regexp.MustCompile(objects + "|" + large), erased: true},
	{call: "write", to: regexp.MustCompile(`^runs/.*/tips/`), needs: regexp.MustCompile(history)},
}

// disk follows what a power cut would leave, on a file system that promises no more than POSIX:
// content lasts once its file is synced, and a name, or its removal, once its folder is.
type disk struct {
	names   map[string]*file
	fresh   map[string]bool // names that have yet to be synced; false for one that was removed
	dirty   map[*file]bool
	unacked string // a commit point that no reply has followed
}

type file struct{ _ byte }

// replay fails at the first event that a power cut could have made a lie or a loss.
func replay(events []event) error {
	d := &disk{names: map[string]*file{}, fresh: map[string]bool{}, dirty: map[*file]bool{}}
	for _, e := range events {
		if err := d.apply(e); err != nil {
			return fmt.Errorf("at the %s of %s: %w", e.call, e.path, err)
		}
	}
	return d.apply(event{call: "accept"})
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
		if d.names[e.path] == nil {
			return d.add(e.path, &file{})
		}
	case "write":
		if d.names[e.path] == nil {
			d.names[e.path], d.fresh[e.path] = &file{}, true
		}
		d.dirty[d.names[e.path]] = true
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
