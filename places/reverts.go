package places

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxRevertCommits = 1000 // the latest of a branch's move, whose messages are read
	maxRevertNames   = 100  // commits that those name
	maxRevertFiles   = 200  // of a promotion, that are compared
	maxRevertBytes   = 1 << 20
)

var (
	revertLine  = regexp.MustCompile(`This reverts commit ([0-9a-f]{7,64})\b`) // short after `git revert --reference`
	placeIDLine = regexp.MustCompile(`(?m)^` + PlaceIDTrailer + `(\S+)$`)
)

// Reverts finds the promotions that a branch's move undoes, or brings back.
//
// A message only says where to look, since anyone can write one, and a revert may take back one commit of many.
// The files decide whether a promotion is undone.
type Reverts struct {
	Objects diff.Source
	History *object.History
	// Find returns the Place with an ID: its Head, and its Commit if it has been promoted to this branch. It is zero if there is none.
	Find func(id string) (Place, error)

	ancestors func() ([]object.ID, error) // of the tip
}

// Between maps the ID of each Place that the commits from old to tip concern to whether it is undone at tip.
func (r Reverts) Between(ctx context.Context, old, tip object.ID) (map[string]bool, error) {
	undone := map[string]bool{}
	if old.IsZero() || tip.IsZero() {
		return undone, nil
	}
	commits, err := r.History.Range(tip, old)
	if err != nil {
		return nil, err
	}
	r.ancestors = sync.OnceValues(func() ([]object.ID, error) { return r.History.Range(tip) })
	var named []object.ID
	for _, id := range commits[max(len(commits)-maxRevertCommits, 0):] {
		if named, err = r.addNamed(named, id); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(named); i++ { // the list grows: to revert a revert concerns what that one named
		p, err := r.placeOf(named[i], tip)
		if err == nil && !p.Commit.IsZero() {
			if _, known := undone[p.ID]; !known {
				undone[p.ID], err = r.isUndone(ctx, p, tip)
			}
		}
		if err == nil {
			named, err = r.addNamed(named, named[i])
		}
		if err != nil && !object.IsMissing(err) {
			return nil, err
		}
	}
	return undone, nil
}

// addNamed adds the commits that a commit says that it reverts, if they are here. For one that lands a Place,
// the Place's own commits speak too, because a squash or a merge does not repeat their messages.
func (r Reverts) addNamed(named []object.ID, id object.ID) ([]object.ID, error) {
	c, err := object.ReadCommit(r.Objects, id)
	if err != nil {
		return named, err
	}
	messages := []string{c.Message}
	p, err := r.landedBy(c)
	if err != nil {
		return named, err
	}
	if r.isCommit(p.Head) {
		own, err := r.History.Range(p.Head, c.FirstParent())
		if err != nil {
			return named, err
		}
		for _, id := range own[max(len(own)-maxRevertCommits, 0):] {
			if c, err = object.ReadCommit(r.Objects, id); err != nil {
				return named, err
			}
			messages = append(messages, c.Message)
		}
	}
	for _, match := range revertLine.FindAllStringSubmatch(strings.Join(messages, "\n"), maxRevertNames) {
		other, err := r.expand(match[1])
		if err != nil {
			return named, err
		}
		if len(named) < maxRevertNames && !slices.Contains(named, other) && r.isCommit(other) {
			named = append(named, other)
		}
	}
	return named, nil
}

// expand gives the commit with a hash that may be abbreviated, or zero.
func (r Reverts) expand(hash string) (object.ID, error) {
	if id, err := object.ParseID(hash); err == nil {
		return id, nil
	}
	ancestors, err := r.ancestors()
	for _, id := range slices.Backward(ancestors) {
		if strings.HasPrefix(id.String(), hash) {
			return id, err
		}
	}
	return object.ID{}, err
}

func (r Reverts) isCommit(id object.ID) bool {
	kind, _, err := r.Objects.Stat(id)
	return err == nil && kind == object.KindCommit
}

// placeOf gives the Place whose promotion brought a commit to a branch.
// It is zero if the commit came in another way.
func (r Reverts) placeOf(commit, tip object.ID) (p Place, err error) {
	first, err := object.ReadCommit(r.Objects, commit)
	if err != nil {
		return p, err
	}
	if !placeIDLine.MatchString(first.Message) {
		if first, err = r.firstToReach(commit, tip); err != nil {
			return p, err
		}
	}
	return r.landedBy(first)
}

// landedBy gives the Place that a commit says that it lands, or zero.
func (r Reverts) landedBy(c object.Commit) (Place, error) {
	match := placeIDLine.FindStringSubmatch(c.Message)
	if match == nil {
		return Place{}, nil
	}
	return r.Find(match[1])
}

// SinceFirstLanding lists a branch's own commits, oldest first, from the first that lands a Place.
// They stand in for the branch's moves once a purge has erased those.
func SinceFirstLanding(src object.Source, tip object.ID) (line []object.ID, err error) {
	length := 0
	for !tip.IsZero() {
		c, err := object.ReadCommit(src, tip)
		if err != nil {
			return nil, err
		}
		if line, tip = append(line, tip), c.FirstParent(); strings.Contains(c.Message, "\n"+PlaceIDTrailer) {
			length = len(line)
		}
	}
	slices.Reverse(line[:length])
	return line[:length], nil
}

// firstToReach is the oldest of a branch's own commits that has another in its history.
func (r Reverts) firstToReach(commit, tip object.ID) (first object.Commit, err error) {
	later, err := r.History.Range(tip, commit)
	if err != nil {
		return first, err
	}
	// Oldest first, so a commit's parents have been looked at before it.
	reaching := map[object.ID]object.Commit{commit: {}}
	for _, id := range later {
		c, err := object.ReadCommit(r.Objects, id)
		if err != nil {
			return first, err
		}
		if earlier, ok := reaching[c.FirstParent()]; ok {
			reaching[id] = earlier
		} else if slices.ContainsFunc(c.Parents, func(parent object.ID) bool { _, ok := reaching[parent]; return ok }) {
			reaching[id] = c
		}
	}
	return reaching[tip], nil
}

// isUndone reports whether, in each file that a promotion changed, most of that change is gone at tip.
func (r Reverts) isUndone(ctx context.Context, p Place, tip object.ID) (bool, error) {
	_, before, err := p.Landed(r.Objects)
	if err != nil {
		return false, err
	}
	from, fromErr := object.TreeOf(r.Objects, before)
	to, err := object.TreeOf(r.Objects, p.Commit)
	if err := errors.Join(fromErr, err); err != nil {
		return false, err
	}
	changes, err := (&object.Differ{Source: r.Objects}).Changes(ctx, to, from)
	if err != nil {
		return false, err
	}
	latest, err := object.TreeOf(r.Objects, tip)
	if err != nil {
		return false, err
	}
	since := sync.OnceValues(func() ([]diff.File, error) { return diff.Paths(ctx, r.Objects, to, latest) })
	changed := func(path string) bool {
		return slices.ContainsFunc(changes, func(c object.Change) bool { return c.Path == path })
	}
	for _, c := range changes[:min(len(changes), maxRevertFiles)] {
		now, err := object.LookupAt(r.Objects, tip, c.Path)
		if err != nil {
			return false, err
		}
		if c.To.Exists() && !now.Exists() {
			files, err := since()
			if err != nil {
				return false, err
			}
			// The file has been renamed since, unless that only takes back a rename of the promotion's own.
			if i := slices.IndexFunc(files, func(f diff.File) bool { return f.OldPath == c.Path && !changed(f.Path) }); i >= 0 {
				now = files[i].To
			}
		}
		if now == c.From[0] {
			continue
		}
		if gone, err := r.mostlyGone(c.From[0], c.To, now); !gone || err != nil {
			return false, err
		}
	}
	return len(changes) > 0, nil
}

// mostlyGone is for a file that other work has changed too. It counts the lines that have gone back to how often they stood there before.
func (r Reverts) mostlyGone(versions ...object.Node) (bool, error) {
	counts := map[string][3]int{}
	for i, node := range versions {
		if !node.HasBlob() {
			continue
		}
		if _, size, err := r.Objects.Stat(node.ID); err != nil || size > maxRevertBytes {
			return false, err
		}
		content, err := object.ReadAs(r.Objects, node.ID, object.KindBlob)
		if err != nil {
			return false, err
		}
		for line := range strings.Lines(string(content)) {
			count := counts[line]
			count[i]++
			counts[line] = count
		}
	}
	changed, back := 0, 0
	for _, count := range counts {
		if before, after, now := count[0], count[1], count[2]; before != after {
			if changed++; (now-after)*(before-after) > 0 {
				back++
			}
		}
	}
	return 2*back > changed, nil
}

// Reopening returns the updates that open again the tasks of the promotions which a branch's move undoes.
// A revert counts on the trunk, and on the branch that the Place landed on.
// reopened holds the tasks that the same transaction has opened already, and gains these.
func Reopening(ctx context.Context, s *Store, at *refs.Snapshot, objects *refs.Quarantine, by identity.Principal, move refs.Update, reopened map[string]bool) (updates []refs.Update, err error) {
	found := map[string]Place{}
	undone, err := Reverts{Objects: objects, History: objects.History(), Find: func(id string) (Place, error) {
		p, err := s.Find(id)
		if fault.KindOf(err) == fault.NotFound || refs.IsDamage(err) {
			return Place{}, nil
		}
		if move.Ref != refs.Heads+at.Trunk() && move.Ref != refs.Heads+p.Target {
			p.Commit = object.ID{}
		}
		found[p.ID] = p
		return p, err
	}}.Between(ctx, move.Old, move.New)
	for id, p := range found {
		if !undone[id] || p.Task == "" || reopened[p.Task] {
			continue
		}
		more, err := s.Tasks.Reopening(at, objects, by, p.Task, p.ID)
		if err != nil {
			return nil, err
		}
		updates, reopened[p.Task] = append(updates, more...), len(more) > 0
	}
	return updates, err
}
