package pass

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
)

const maxConflicts, maxConflictSize = 100, 8 << 20

// underway says what git is in the middle of, once a capture has its head and files.
func (p *Pass) underway(ctx context.Context, c *capture, heads workspace.Heads, unmerged []string) (u journal.Underway) {
	if heads.On != p.run.Place {
		if u.LeftBranch = cmp.Or(heads.Branch, p.cursorHeads().Branch); jailer.Mask(heads.On) == heads.On {
			u.On = heads.On
		}
	}
	if !heads.Merging.IsZero() && c.reaches(p.job.At.TrunkTip(), heads.Merging) {
		u.Merging = heads.Merging
	}
	u.Conflicts = p.withMarkers(ctx, c, slices.Concat(unmerged, p.cursor.Conflicts)) // a replay restores no unmerged entries
	return u
}

// reaches is false of what is no commit, since .git may name anything.
func (c *capture) reaches(tip, ancestor object.ID) bool {
	reached, err := c.objects.History().Reaches(tip, ancestor)
	return reached && err == nil
}

// gainsTrunk reports whether a capture has commits of the trunk that an earlier head lacks.
func (p *Pass) gainsTrunk(c *capture, earlier object.ID) bool {
	shared, err := c.objects.History().MergeBase(cmp.Or(c.Merging, c.head), p.job.At.TrunkTip())
	return err == nil && !shared.IsZero() && !c.reaches(earlier, shared)
}

// withMarkers lists those files that have gained the marks of a conflict in the run.
func (p *Pass) withMarkers(ctx context.Context, c *capture, paths []string) (marked []string) {
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if len(marked) < maxConflicts && ctx.Err() == nil && c.hasMarkers(c.Files, path) &&
			!c.hasMarkers(p.treeOf(p.run.Base), path) && !c.hasMarkers(p.treeOf(p.job.At.TrunkTip()), path) {
			marked = append(marked, path)
		}
	}
	return unlessSecret(marked)
}

// hasMarkers is false of what is not a file.
func (c *capture) hasMarkers(tree object.ID, path string) bool {
	file, _ := object.Lookup(c.objects, tree, path)
	if _, size, _ := c.objects.Stat(file.ID); size > maxConflictSize {
		return false
	}
	content, _ := object.ReadAs(c.objects, file.ID, object.KindBlob)
	return (bytes.HasPrefix(content, []byte("<<<<<<< ")) || bytes.Contains(content, []byte("\n<<<<<<< "))) && bytes.Contains(content, []byte("\n>>>>>>> "))
}

// astray reports whether HEAD lacks some of the Place's branch. A history that the command began anew goes on top of that.
func (p *Pass) astray(c *capture) bool {
	if c.LeftBranch.IsZero() || c.reaches(c.head, c.LeftBranch) {
		return false
	}
	shared, _ := c.objects.History().MergeBase(c.head, p.run.Base)
	return !shared.IsZero() || c.reaches(p.job.At.TrunkTip(), c.head)
}

// returnFromALook captures the Place's branch in place of an earlier commit, or the trunk's, that the command has only looked at.
func (p *Pass) returnFromALook(ctx context.Context, c *capture) error {
	tree, err := object.TreeOf(c.objects, c.head)
	if err != nil || c.suspended || c.Files != tree || !p.astray(c) {
		return err
	}
	branch, err := p.takeCommits(ctx, c, c.LeftBranch)
	if err != nil || branch != c.LeftBranch || (!c.reaches(branch, c.head) && !c.reaches(p.job.At.TrunkTip(), c.head)) {
		return err
	}
	tree, err = object.TreeOf(c.objects, branch)
	c.head, c.State, c.Underway = branch, workspace.State{Files: tree}, journal.Underway{}
	return err
}

// windUp makes a result of where a command has left git, or refuses one that would undo work or hold half of a merge.
func (p *Pass) windUp(ctx context.Context, c *capture) error {
	conflicts, err := p.conflictsWithTrunk(ctx, c)
	switch conflicts = p.withMarkers(ctx, c, append(conflicts, c.Conflicts...)); {
	case err != nil:
	case c.suspended:
		return fault.New(fault.Conflict, "the command ended in the middle of a git rebase, or of a merge with --autostash").
			Hint("%s", p.mend("have it finish that with --continue, or give up with --abort", "Finish the rebase or merge"))
	case len(conflicts) > 0:
		return fault.New(fault.Conflict, "the command left conflict markers in %s", text.Line(strings.Join(conflicts, ", "))).
			Hint("%s", p.mend("have it resolve each conflict", "Resolve each conflict"))
	case p.astray(c):
		return fault.New(fault.Conflict, "the command ended on a commit that does not descend from the branch %s", p.run.Place).
			Hint("%s", p.mend(fmt.Sprintf("have it end with `git merge %[1]s`, or with `git checkout -B %[1]s` to replace that branch's work", p.run.Place),
				"Merge your work into the branch of this Place"))
	case !c.Merging.IsZero():
		c.head, err = c.objects.PutCommit(p.signer, object.Commit{Tree: c.Files, Parents: []object.ID{c.head, c.Merging},
			Message: "Merge " + p.job.At.Trunk() + " into " + p.run.Place + "\n"})
	}
	return err
}

// mend says how to put right a result that was refused: by changing a command, or with a prompt for a harness.
func (p *Pass) mend(change, prompt string) string {
	if p.agent != nil {
		change = p.forkWith(prompt)
	}
	return fmt.Sprintf("%s; `run diff REPO %s` prints its files as a patch", change, p.run.ID)
}

// forkWith is the next step once an agent has finished, when a retry would only deliver the same again.
func (p *Pass) forkWith(prompt string) string {
	return fmt.Sprintf("have the agent go on with `run fork REPO %s NEW_PLACE --after %s --prompt %q`", p.run.ID, turnKey(p.agent.turn().Number).Name, prompt)
}

// conflictsWithTrunk lists the files in which a merge of the trunk, or a rebase onto it, may have conflicted. The index forgets that with `git add`.
func (p *Pass) conflictsWithTrunk(ctx context.Context, c *capture) (paths []string, err error) {
	if !p.gainsTrunk(c, p.run.Base) {
		return nil, nil
	}
	changes, err := (&object.Differ{Source: c.objects}).Changes(ctx, c.Files, p.treeOf(p.run.Base), p.treeOf(p.job.At.TrunkTip()))
	for _, change := range changes {
		if change.From[1].Exists() && change.From[0] != change.From[1] {
			paths = append(paths, change.Path)
		}
	}
	return paths, err
}
