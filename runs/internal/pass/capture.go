package pass

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// capture is a workspace at one moment, in quarantine, and what the Jailer says of it.
type capture struct {
	clone.Snapshot
	jailer.Screening
	objects   *refs.Quarantine
	git       object.ID // the commit that stores git's state
	conflicts []string  // files that git could not merge, and that still have its markers
	final     bool      // the command has exited
	partial   bool      // something could not be taken at all, and a finding says what
	recorded  bool

	// Set only if it is final.
	fromSetup []string  // paths that commits have, and Files no longer does
	result    object.ID // Head, or the commit that ends a merge
}

// capture takes what the command has left. Close its objects when done.
func (w *workspace) capture(ctx context.Context, final bool) (*capture, error) {
	c := &capture{objects: w.env.Git.NewQuarantine(), final: final}
	c.objects.PutAll(w.job.Objects) // what a replay has made, and the workspace may build on
	if err := w.fill(ctx, c); err != nil {
		c.objects.Close()
		return nil, err
	}
	return c, nil
}

func (w *workspace) fill(ctx context.Context, c *capture) (err error) {
	known := append(w.knownTrees(), w.run.Base, w.cursor.Head, w.treeOf(w.cursor.Head))
	c.Snapshot, err = w.job.Snapshot(ctx, c.objects, w.run.Actor.Name, clone.SnapshotOptions{Base: w.run.Base, Known: known, Final: c.final})
	if ctx.Err() == nil && slices.Contains([]fault.Kind{fault.Invalid, fault.Limit, fault.Denied}, fault.KindOf(err)) {
		w.reset(c)
		c.Findings, c.Others, c.partial = []jailer.Finding{w.unrecordable(err)}, true, true
		return nil
	} else if err != nil {
		return err
	}
	c.Head = cmp.Or(c.Head, w.cursor.Head) // a branch with no commit yet has no history to give
	if c.On == w.run.Place {
		c.Branch = c.Head
	}
	c.Branch = cmp.Or(c.Branch, w.cursor.Branch)
	if w.env.Jailer.Mask(c.On) != c.On || refs.CheckName(refs.Heads+c.On) != nil {
		c.On = ""
	}
	c.Folders, c.conflicts = w.unlessSecret(c.Folders), w.withMarkers(ctx, c, slices.Concat(c.Unmerged, w.cursor.conflicts))
	if c.final {
		if err := w.settle(ctx, c); err != nil {
			return err
		}
	}
	if err := w.screen(ctx, c); err != nil {
		return err
	}
	for _, path := range c.Oversized {
		c.partial, c.Findings = true, append(c.Findings, jailer.Finding{Rule: "file-size", Verdict: jailer.Discarded, Path: w.env.Jailer.Mask(path),
			Message: "The file is past the policy's max_file_size. Remove it from the workspace, or list it in .gitignore."})
	}
	for _, work := range c.Stranded {
		c.Paths, c.Others = append(c.Paths, work.Path), c.Others || c.Head != w.cursor.Head
		c.partial, c.Findings = true, append(c.Findings, jailer.Finding{Rule: "malformed", Verdict: jailer.Discarded, Path: w.env.Jailer.Mask(work.Path), Message: w.env.Jailer.Mask(work.Problem)})
	}
	return nil
}

var invalidPath = regexp.MustCompile(`(?i)(?:invalid path '|Ignoring path )([^'\n]+)`)

func (w *workspace) unrecordable(err error) jailer.Finding {
	cause, next := fault.CauseOf(err), fault.HintOf(err)
	if strings.Contains(strings.ToLower(cause), syscall.ENAMETOOLONG.Error()) {
		cause, next = fault.CauseOf(object.ErrPathTooLong), fault.HintOf(object.ErrPathTooLong)
	}
	f := jailer.Finding{Rule: "malformed", Verdict: jailer.Discarded, Message: w.env.Jailer.Mask(fmt.Sprintf("The workspace cannot be recorded: %s; %s.",
		strings.Join(strings.Fields(cause), " "), cmp.Or(next, "mend or remove that, or list it in .gitignore")))}
	if found := invalidPath.FindStringSubmatch(cause); found != nil {
		f.Path = w.env.Jailer.Mask(found[1])
	}
	return f
}

// knownTrees are in the repository, and likely to share most files with the workspace.
func (w *workspace) knownTrees() []object.ID {
	w.chain.Lock()
	defer w.chain.Unlock()
	return []object.ID{w.chain.Last.Files, w.treeOf(w.run.Base), w.treeOf(w.job.At.TrunkTip())}
}

// screen stores git's state in the quarantine, and has the Jailer look at all that a record would hold.
func (w *workspace) screen(ctx context.Context, c *capture) (err error) {
	step := jailer.Step{Objects: c.objects, Actor: w.run.Actor.Name, Trees: []object.ID{c.Files}, Known: w.knownTrees()}
	if _, _, err := c.objects.Stat(c.Branch); err == nil && c.Branch != c.Head && !c.final {
		c.Named = append(c.Named, c.Branch)
	}
	step.Others = append([]object.ID{c.Head}, c.Named...)
	if tree, notStored := object.TreeOf(w.env.Git, c.Head); notStored == nil {
		step.Known = append(step.Known, tree)
	}
	switch stored := (journal.GitState{Index: c.Index, Files: c.Git, Named: c.Named}); {
	case c.final: // nothing is restored from it
	case c.Index == w.cursor.Index && c.Branch == w.cursor.Branch && c.On == w.cursor.On && sameGitFiles(c.Git, w.cursor.Git) && !w.cursor.git.IsZero():
		c.git = w.cursor.git
	default:
		var state object.ID
		if c.git, state, err = stored.Put(w.env.Git, c.objects, w.signer); err != nil {
			return err
		}
		step.Trees, step.Others = append(step.Trees, c.Index), append(step.Others, state)
	}
	c.Screening, err = w.env.Jailer.Screen(ctx, step)
	return err
}

func sameGitFiles(a, b clone.GitFiles) bool { return maps.EqualFunc(a, b, slices.Equal) }

// unlessSecret drops names that go into a record without being files, which the Jailer would screen.
func (w *workspace) unlessSecret(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return w.env.Jailer.Mask(name) != name })
}

// reset makes a capture what the latest step left.
func (w *workspace) reset(c *capture) {
	c.objects.Close()
	*c = capture{Snapshot: clone.Snapshot{State: w.cursor.State}, objects: w.env.Git.NewQuarantine(), git: w.cursor.git, conflicts: w.cursor.conflicts, final: c.final}
	c.objects.PutAll(w.job.Objects)
}
