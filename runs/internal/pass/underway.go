package pass

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
)

const maxConflicts = 100

// underway says what git is in the middle of, once a capture has its head and files.
func (p *Pass) underway(c *capture, heads workspace.Heads, unmerged []string) (u journal.Underway) {
	reaches := func(tip, ancestor object.ID) bool {
		reached, err := c.objects.History().Reaches(tip, ancestor)
		return reached && err == nil // .git may name anything
	}
	if heads.Branch != heads.Head && !heads.Branch.IsZero() && !reaches(c.head, heads.Branch) {
		u.LeftBranch = heads.Branch
	}
	if heads.Rebasing {
		return u
	}
	if !heads.Merging.IsZero() && reaches(p.job.At.TrunkTip(), heads.Merging) {
		u.Merging = heads.Merging
	}
	paths := slices.Concat(unmerged, p.cursor.Conflicts) // a replay restores no unmerged entries
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if len(u.Conflicts) < maxConflicts && hasMarkers(c.objects, c.Files, path) && !hasMarkers(c.objects, p.treeOf(p.run.Base), path) {
			u.Conflicts = append(u.Conflicts, path)
		}
	}
	u.Conflicts = unlessSecret(u.Conflicts)
	return u
}

// hasMarkers is false of what is not a file.
func hasMarkers(src object.Source, tree object.ID, path string) bool {
	file, _ := object.Lookup(src, tree, path)
	content, _ := object.ReadAs(src, file.ID, object.KindBlob)
	return (bytes.HasPrefix(content, []byte("<<<<<<< ")) || bytes.Contains(content, []byte("\n<<<<<<< "))) && bytes.Contains(content, []byte("\n>>>>>>> "))
}

// cursorHeads is where git stood after the latest step.
func (p *Pass) cursorHeads() workspace.Heads {
	return workspace.Heads{Head: p.cursor.head, Branch: cmp.Or(p.cursor.LeftBranch, p.cursor.head), Merging: p.cursor.Merging}
}

// resetHeads puts git back there. A branch that was left at a commit of which there is no record is broken, so that nothing builds on less.
func (p *Pass) resetHeads(ctx context.Context) error {
	heads := p.cursorHeads()
	err := p.job.ShowHistory(ctx, p.site, heads.Head)
	if _, unknown := object.ReadCommit(p.job.Objects, heads.Branch); unknown == nil && heads.Branch != heads.Head {
		err = cmp.Or(err, p.job.ShowHistory(ctx, p.site, heads.Branch))
	}
	return cmp.Or(err, p.site.SetHeads(p.job.Objects, p.run.Place, heads))
}

// windUp makes a result of where a command has left git, or refuses one that would undo work or hold half of a merge.
func (p *Pass) windUp(c *capture) (err error) {
	const again = "; `run diff` prints its work as a patch"
	switch {
	case c.rebasing:
		return fault.New(fault.Conflict, "the command ended in the middle of a git rebase").
			Hint("have it end with `git rebase --continue` or `git rebase --abort`" + again)
	case len(c.Conflicts) > 0:
		return fault.New(fault.Conflict, "the command left conflict markers in %s", text.Line(strings.Join(c.Conflicts, ", "))).
			Hint("have it resolve each conflict" + again)
	case c.LeftBranch == p.run.Base && p.onlyLooked(c):
		c.head, c.State = p.run.Base, workspace.State{Files: p.treeOf(p.run.Base)}
	case !c.LeftBranch.IsZero():
		return fault.New(fault.Conflict, "the command ended on a commit that lacks the work of the branch %s", p.run.Place).
			Hint("have it end with `git checkout %[1]s`, or with `git checkout -B %[1]s` to replace that work"+again, p.run.Place)
	case !c.Merging.IsZero():
		c.head, err = c.objects.PutCommit(p.signer, object.Commit{Tree: c.Files, Parents: []object.ID{c.head, c.Merging},
			Message: "Merge " + p.job.At.Trunk() + " into " + p.run.Place + "\n"})
	}
	return err
}

// onlyLooked reports whether a capture is a commit of the Place's or the trunk's, unchanged.
func (p *Pass) onlyLooked(c *capture) bool {
	made, err := c.objects.History().Range(c.head, p.run.Base, p.job.At.TrunkTip())
	return err == nil && len(made) == 0 && c.Files == p.treeOf(c.head)
}
