package pass

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const maxConflicts, maxConflictSize, maxNotice = 100, 8 << 20, 2 << 10

// reaches is false of what is no commit, since .git may name anything.
func (c *capture) reaches(tip, ancestor object.ID) bool {
	reached, err := c.objects.History().Reaches(tip, ancestor)
	return reached && err == nil
}

// trunk is the tip as it is now, since a command can fetch.
func (w *workspace) trunk() object.ID { return w.env.Git.Snapshot().TrunkTip() }

// gainsTrunk reports whether a capture has commits of the trunk that an earlier head lacks.
func (w *workspace) gainsTrunk(c *capture, earlier object.ID) bool {
	return slices.ContainsFunc(append(c.Git.Merging(), c.Head), func(tip object.ID) bool {
		shared, err := c.objects.History().MergeBase(tip, w.trunk())
		return err == nil && !shared.IsZero() && !c.reaches(earlier, shared)
	})
}

// withMarkers lists those files that have gained the marks of a conflict in the run.
func (w *workspace) withMarkers(ctx context.Context, c *capture, paths []string) (marked []string) {
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if len(marked) < maxConflicts && ctx.Err() == nil && c.hasMarkers(c.Files, path) &&
			!c.hasMarkers(w.treeOf(w.run.Base), path) && !c.hasMarkers(w.treeOf(w.trunk()), path) {
			marked = append(marked, path)
		}
	}
	return w.unlessSecret(marked)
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

// leftBranch reports whether HEAD lacks some of the Place's branch. A history that the command began anew goes on top of that.
func (w *workspace) leftBranch(c *capture) bool {
	if c.reaches(c.Head, c.Branch) {
		return false
	}
	shared, _ := c.objects.History().MergeBase(c.Head, w.run.Base)
	return !shared.IsZero() || c.reaches(w.trunk(), c.Head)
}

// settle takes out of a final capture what is not the command's work: the files of the set-up hook, half of a rebase,
// and a last look at an earlier commit or at the trunk.
func (w *workspace) settle(ctx context.Context, c *capture) error {
	tree, err := object.TreeOf(c.objects, c.Head)
	if err != nil {
		return err
	}
	onlyLooked := c.Files == tree && w.leftBranch(c) && (c.reaches(c.Branch, c.Head) || c.reaches(w.trunk(), c.Head))
	if branch, missing := object.TreeOf(c.objects, c.Branch); missing == nil && (onlyLooked || c.Git.Unfinished() == "rebase") {
		c.Head, c.On = c.Branch, w.run.Place
		if c.Files, err = graft(ctx, c.objects, branch, tree, c.Files, func(c object.Change) bool { return !c.From[0].Exists() }); err != nil {
			return err
		}
	}
	removals := map[string]object.Node{}
	for _, path := range clone.SplitPaths(c.FromSetup) {
		if onTrunk, err := object.Lookup(c.objects, w.treeOf(w.trunk()), path); err != nil {
			return err
		} else if !onTrunk.Exists() {
			c.fromSetup, removals[path] = append(c.fromSetup, path), object.Node{}
		}
	}
	c.Files, err = c.objects.EditTree(c.Files, removals)
	return err
}

// finish makes a result of where a command has left git, or refuses one that would lose work or hold half of a merge.
func (w *workspace) finish(ctx context.Context, c *capture, mend func(change, prompt string) fault.Stored) error {
	conflicts, err := w.mayHaveConflicted(ctx, c)
	switch conflicts = w.withMarkers(ctx, c, append(conflicts, c.conflicts...)); {
	case err != nil:
		return err
	case c.partial:
		return jailer.Refusal("the result cannot be delivered", c.Findings)
	case c.Git.Unfinished() != "":
		return fault.New(fault.Conflict, "the command ended in the middle of a git %s", c.Git.Unfinished()).
			Hint("%s", mend("have it finish that with --continue, or give up with --abort", "Finish what git has begun"))
	case len(conflicts) > 0:
		return fault.New(fault.Conflict, "the command left conflict markers in %s", text.Line(strings.Join(conflicts, ", "))).
			Hint("%s", mend("have it resolve each conflict", "Resolve each conflict"))
	case w.leftBranch(c):
		return fault.New(fault.Conflict, "the command ended on a commit that does not descend from the branch %s", w.run.Place).
			Hint("%s", mend(fmt.Sprintf("have it end with `git merge %[1]s`, or with `git checkout -B %[1]s` to replace that branch's work", w.run.Place),
				"Merge your work into the branch of this Place"))
	}
	w.noteLeftOut(c)
	c.result = c.Head
	if merging := c.Git.Merging(); len(merging) > 0 {
		subject, _, _ := strings.Cut(string(c.Git["MERGE_MSG"]), "\n")
		c.result, err = c.objects.PutCommit(w.signer, object.Commit{Tree: c.Files, Parents: append([]object.ID{c.Head}, merging...), Message: w.env.Jailer.Mask(subject) + "\n"})
	}
	return err
}

// noteLeftOut logs what a push of the branch would leave behind too.
func (w *workspace) noteLeftOut(c *capture) {
	var left []string
	for name, id := range c.Git.Refs() {
		if !id.IsZero() && !strings.HasPrefix(name, "refs/remotes/") && (!strings.HasPrefix(name, refs.Heads) || !c.reaches(c.Head, id)) {
			left = append(left, name)
		}
	}
	for what, names := range map[string][]string{"only the branch is delivered, and not": left, "left out, since the set-up hook made it:": c.fromSetup} {
		if slices.Sort(names); len(names) > 0 {
			fmt.Fprintln(w.log.notices, "bailey:", what, output.Cut(w.env.Jailer.Mask(text.Line(strings.Join(names, ", "))), maxNotice))
		}
	}
}

// mayHaveConflicted lists the run's files if it has merged, rebased or used a stash. The index forgets a conflict with `git add`.
func (w *workspace) mayHaveConflicted(ctx context.Context, c *capture) (paths []string, err error) {
	if c.Git["ORIG_HEAD"] == nil && !w.gainsTrunk(c, w.run.Base) {
		return nil, nil
	}
	changes, err := (&object.Differ{Source: c.objects}).Changes(ctx, c.Files, w.treeOf(w.run.Base), w.treeOf(w.trunk()))
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths, err
}
