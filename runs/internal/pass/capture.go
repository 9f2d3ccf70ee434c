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
	head      object.ID
	suspended bool // as in [workspace.Heads], since a replay could not go on with a rebase
	staged    []string
	objects   *refs.Quarantine
	jailer.Screening
	oversized []string // left out of Files
	recorded  bool
}

// treeOf is for commits that the pass has already read.
func (p *Pass) treeOf(commit object.ID) object.ID {
	tree, _ := object.TreeOf(p.job.Objects, commit)
	return tree
}

// capture takes what the command has left, which may have exited.
func (p *Pass) capture(ctx context.Context, exited bool) (*capture, error) {
	c := &capture{head: p.cursor.head, objects: p.env.Git.NewQuarantine()}
	if err := p.fill(ctx, c, exited); err != nil {
		c.objects.Close()
		return nil, err
	}
	return c, nil
}

func (p *Pass) fill(ctx context.Context, c *capture, exited bool) (err error) {
	heads := p.site.Heads(p.run.Place)
	if c.head, err = p.takeCommits(ctx, c, heads.Head); err == nil {
		err = p.takeFiles(ctx, c, heads)
	}
	if err == nil && exited {
		err = p.returnFromALook(ctx, c)
	}
	if err != nil {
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
	if c.suspended = heads.Suspended; c.suspended {
		stash, stashErr := p.takeCommits(ctx, c, heads.Stash)
		before, treeErr := object.TreeOf(c.objects, stash)
		c.Files, err = index.WithUntracked(ctx, c.objects, before, c.Files)
		err = cmp.Or(stashErr, treeErr, err)
	} else if c.Files, err = index.WithSparse(ctx, c.objects, c.Files, committed); err == nil {
		c.staged, err = index.Staged(ctx, c.objects, committed, c.Files)
	}
	c.Folders, c.staged, c.Underway = unlessSecret(c.Folders), unlessSecret(c.staged), p.underway(ctx, c, heads, index.Unmerged)
	return cmp.Or(err, context.Cause(ctx))
}

// unlessSecret drops names that go into a record without being files, which the Jailer would screen.
func unlessSecret(names []string) []string {
	if all := strings.Join(names, "\n"); jailer.Mask(all) != all {
		return nil
	}
	return names
}

// takeCommits brings out a commit that the command has made, and its history, as a pack that nobody trusts.
// If .git does not yield them it returns the capture's head, which costs only their messages: the files are what counts.
func (p *Pass) takeCommits(ctx context.Context, c *capture, tip object.ID) (object.ID, error) {
	if tip.IsZero() || tip == c.head {
		return c.head, nil
	}
	if _, _, missing := c.objects.Stat(tip); missing != nil {
		pack := &output.Spool{Dir: p.env.Sites.Scratch()}
		defer pack.Close()
		if err := p.job.Export(ctx, p.site, pack, tip, c.head, p.run.Base); err != nil {
			return c.head, err
		}
		if err := c.objects.Receive(ctx, pack.From(0)); err != nil && fault.KindOf(err) == fault.Internal {
			return c.head, err
		}
	}
	_, unreadable := object.ReadCommit(c.objects, tip)
	if cmp.Or(unreadable, c.objects.Connect(ctx, []refs.Update{{New: tip}})) == nil {
		return tip, context.Cause(ctx)
	}
	if ctx.Err() == nil {
		_, _ = io.WriteString(&p.log.spool, "bailey: the commits in .git cannot be read, so only the files are kept\n")
	}
	return c.head, context.Cause(ctx)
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
