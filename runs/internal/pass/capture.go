package pass

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
)

// capture is a run's files and commits at one moment, in quarantine, and what the Jailer says of them.
type capture struct {
	workspace.State
	journal.Underway
	head     object.ID
	rebasing bool // so head and Files are from before the rebase, which a replay could not go on with
	staged   []string
	objects  *refs.Quarantine
	jailer.Screening
	oversized []string // left out of Files
	recorded  bool
}

// treeOf is for commits that the pass has already read.
func (p *Pass) treeOf(commit object.ID) object.ID {
	tree, _ := object.TreeOf(p.job.Objects, commit)
	return tree
}

func (p *Pass) capture(ctx context.Context) (*capture, error) {
	c := &capture{head: p.cursor.head, objects: p.env.Git.NewQuarantine()}
	if err := p.fill(ctx, c); err != nil {
		c.objects.Close()
		return nil, err
	}
	return c, nil
}

func (p *Pass) fill(ctx context.Context, c *capture) (err error) {
	heads := p.site.Heads(p.run.Place)
	if !heads.Head.IsZero() && heads.Head != c.head {
		if err := p.takeCommits(ctx, c, heads.Head); err != nil {
			return err
		}
	}
	if err := p.takeFiles(ctx, c, heads); err != nil {
		return err
	}
	p.chain.Lock()
	known := []object.ID{p.chain.Last.Files, p.treeOf(p.run.Base), p.treeOf(p.job.At.TrunkTip())}
	p.chain.Unlock()
	c.Screening, err = p.env.Jailer.Screen(ctx, jailer.Step{Objects: c.objects, Files: c.Files, Known: known, OldHead: p.cursor.head, Head: c.head})
	for _, path := range c.oversized {
		c.Paths, c.Findings = append(c.Paths, path), append(c.Findings, jailer.Finding{Rule: "file-size", Verdict: jailer.Discarded, Path: jailer.Mask(path),
			Message: "The file is past the policy's max_file_size. Remove it from the workspace, or list it in .gitignore."})
	}
	return err
}

func (p *Pass) takeFiles(ctx context.Context, c *capture, heads workspace.Heads) error {
	committed, err := object.TreeOf(c.objects, c.head)
	if err != nil {
		return err
	}
	index := p.site.Index(committed)
	tracked, err := index.Tracked(ctx, c.objects, committed)
	if err != nil {
		return err
	}
	if c.State, c.oversized, err = p.site.Snapshot(ctx, c.objects, tracked); err != nil {
		return err
	}
	if c.rebasing = heads.Rebasing; c.rebasing {
		c.Files, err = index.WithUntracked(ctx, c.objects, committed, c.Files)
	} else {
		c.staged, err = index.Staged(ctx, c.objects, committed, c.Files)
	}
	c.Folders, c.staged, c.Underway = unlessSecret(c.Folders), unlessSecret(c.staged), p.underway(c, heads, index.Unmerged)
	return err
}

// unlessSecret drops names that go into a record without being files, which the Jailer would screen.
func unlessSecret(names []string) []string {
	if all := strings.Join(names, "\n"); jailer.Mask(all) != all {
		return nil
	}
	return names
}

// takeCommits brings out the commits that the command has made, as a pack that nobody trusts.
// A .git that does not yield them costs only their messages: the files are what counts.
func (p *Pass) takeCommits(ctx context.Context, c *capture, head object.ID) error {
	if _, _, missing := c.objects.Stat(head); missing != nil {
		pack := &output.Spool{Dir: p.env.Sites.Scratch()}
		defer pack.Close()
		if err := p.job.Export(ctx, p.site, pack, head, c.head, p.run.Base); err != nil {
			return err
		}
		if err := c.objects.Receive(ctx, pack.From(0)); err != nil && fault.KindOf(err) == fault.Internal {
			return err
		}
	}
	_, unreadable := object.ReadCommit(c.objects, head)
	if cmp.Or(unreadable, c.objects.Connect(ctx, []refs.Update{{New: head}})) == nil {
		c.head = head
	} else if ctx.Err() == nil {
		_, _ = io.WriteString(&p.log.spool, "bailey: the commits in .git cannot be read, so only the files are kept\n")
	}
	return context.Cause(ctx)
}

// cleanse takes what the Jailer refused out of the workspace, and captures what is left.
func (p *Pass) cleanse(ctx context.Context, c *capture) (*capture, error) {
	const rounds = 3
	for round := 1; len(c.Findings) > 0; round++ {
		if round > rounds {
			return nil, jailer.Refusal("the Jailer refuses the run's files", c.Findings)
		}
		err := p.takeOut(ctx, c)
		if c.objects.Close(); err != nil {
			return nil, err
		}
		if c, err = p.capture(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (p *Pass) takeOut(ctx context.Context, c *capture) (err error) {
	edits := map[string]object.Node{}
	for _, path := range c.Paths {
		was, lookupErr := object.Lookup(p.job.Objects, p.cursor.Files, path)
		if err = cmp.Or(err, lookupErr); was.Mode == object.ModeDir {
			was = object.Node{}
		}
		edits[path] = was
	}
	state := c.State
	tracked, treeErr := object.TreeOf(c.objects, c.head)
	if err = cmp.Or(err, treeErr); err == nil {
		state.Files, err = workspace.Edit(c.objects, c.Files, edits)
	}
	if err == nil {
		err = p.site.Checkout(ctx, c.objects, tracked, state)
	}
	if err == nil && c.Commits {
		return p.site.SetHeads(p.job.Objects, p.run.Place, p.cursorHeads())
	}
	if err == nil && c.rebasing { // whose files are now gone
		return p.site.SetHeads(c.objects, p.run.Place, workspace.Heads{Head: c.head, Branch: cmp.Or(c.LeftBranch, c.head)})
	}
	if err == nil && len(c.staged) > 0 { // or the next commit would take what was refused from the index
		err = p.site.Stage(ctx, c.objects, tracked, state.Files, c.staged)
	}
	return err
}

// restore shows the command the files, commits and index that a recorded step left.
func (p *Pass) restore(ctx context.Context, r journal.Record) error {
	// After a retry, a step that failed may have run anew before this one, and what it wrote must stay.
	before, err := object.TreeOf(p.job.Objects, r.Step.Before)
	if err != nil {
		return err
	}
	files, err := workspace.Graft(ctx, p.job.Objects, p.cursor.Files, before, r.Files)
	if err != nil {
		return err
	}
	tracked := p.treeOf(p.cursor.head)
	p.cursor.State, p.cursor.commit = workspace.State{Files: files, Folders: r.Step.Folders}, r.ID
	if r.Step.MovedHead {
		p.cursor.head = r.Head
	}
	restage := len(r.Step.Staged)+len(p.cursor.staged) > 0
	p.cursor.staged, p.cursor.Underway = r.Step.Staged, r.Step.Underway
	return p.frozen(func() error {
		err := p.site.Checkout(ctx, p.job.Objects, tracked, p.cursor.State)
		if err == nil && p.site.Heads(p.run.Place) != p.cursorHeads() {
			err = p.resetHeads(ctx)
		}
		if err == nil && restage {
			err = p.site.Stage(ctx, p.job.Objects, p.treeOf(p.cursor.head), files, p.cursor.staged)
		}
		return err
	})
}

// frozen holds the sandbox still while the forge reads or writes its files.
func (p *Pass) frozen(do func() error) error {
	if <-p.started; p.process == nil {
		return fmt.Errorf("run %s has no sandbox", p.run.ID)
	}
	if err := p.process.Freeze(); err != nil {
		return err
	}
	return cmp.Or(do(), p.process.Thaw())
}
