package runs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
	"github.com/bailey-forge/bailey/sandbox"
)

const (
	maxSetupTime = 20 * time.Minute
	maxSetups    = 8 // cached, in one repository
)

// setup is a version of the set-up hook and its inputs. The zero setup is none.
//
// The hook runs on the trunk's files with these in their places, and knows no Place and no run. So all
// that a Place can tell it is in the key, and a Place cannot change what another finds in the cache.
type setup struct {
	key     string
	command []string
	files   map[string]object.Node
}

// setupOf takes the script from one tree, and its inputs from another.
func (j *job) setupOf(scriptIn, inputsIn object.ID) (setup, error) {
	h, err := readHook(j.objects, scriptIn, setupHook)
	if h.command == nil || err != nil {
		return setup{}, err
	}
	inputs, err := h.inputs()
	s, key := setup{command: h.command, files: map[string]object.Node{}}, sha256.New()
	fmt.Fprintf(key, "%s %q\n", h.node.ID, j.runner.config.Mounts)
	for _, name := range inputs {
		node, lookupErr := object.Lookup(j.objects, inputsIn, name)
		s.files[name], err = node, cmp.Or(err, lookupErr)
		fmt.Fprintf(key, "%o %s\n", node.Mode, node.ID)
	}
	s.files[setupHook], s.key = h.node, hex.EncodeToString(key.Sum(nil)[:16])
	return s, err
}

func (b *Book) setupLock(key string) chan struct{} {
	lock, _ := b.setups.LoadOrStore(key, make(chan struct{}, 1))
	return lock.(chan struct{})
}

// copySetup gives an empty site the hook's result, from the cache if that has it.
func (j *job) copySetup(ctx context.Context, hook setup, to site) (content siteContent, err error) {
	lock := j.setupLock(hook.key)
	select {
	case lock <- struct{}{}:
		defer func() { <-lock }()
	case <-ctx.Done():
		return content, context.Cause(ctx)
	}
	cache := newSite(j.path(setupDir, hook.key))
	content, whole := cache.content()
	if !whole {
		if content, err = j.runSetup(ctx, hook, cache); err != nil {
			j.remove(cache.dir)
			return content, err
		}
		j.evictSetups()
	}
	limit := j.runner.config.Limits.Disk
	return content, cmp.Or(os.Chtimes(cache.dir, time.Time{}, time.Now()),
		workspace.Copy(ctx, cache.Path, to.Path, limit), workspace.Copy(ctx, cache.path(homeDir), to.path(homeDir), limit))
}

func (j *job) runSetup(ctx context.Context, hook setup, s site) (content siteContent, err error) {
	c := checkout{head: j.at.TrunkTip(), branch: j.at.Trunk(), user: j.repo.Git.Forge().Name}
	if c.Files, err = object.TreeOf(j.objects, c.head); err != nil {
		return content, err
	}
	if c.Files, err = workspace.Edit(j.objects, c.Files, hook.files); err != nil {
		return content, err
	}
	if _, err := j.rebuild(ctx, s, setup{}); err != nil {
		return content, err
	}
	if err := j.reset(ctx, s, content, c); err != nil {
		return content, err
	}
	spec := j.spec(s, hook.command...)
	spec.Limits.Time = maxSetupTime
	result, err := sandbox.Run(ctx, j.runner.config.Executor, spec)
	switch {
	case err != nil && ctx.Err() == nil && fault.KindOf(err) != fault.Internal:
		return content, fault.New(fault.Invalid, "%s did not start: %v", setupHook, err)
	case err != nil:
		return content, err
	case result.Limit == sandbox.LimitTime:
		return content, fault.New(fault.Limit, "%s hit its time limit of %v", setupHook, maxSetupTime).Hint("move slow work into a step")
	case result.ExitCode != 0:
		return content, fault.New(fault.Invalid, "%s failed: %s", setupHook, cmp.Or(result.Message, fmt.Sprintf("exit status %d", result.ExitCode))).
			Hint("see the log; of a Place's changes it sees only itself and the files in its `# inputs:` line")
	}
	content.Setup = hook.key
	if content.Made, err = s.Prune(j.objects, c.Files); err != nil {
		return content, err
	}
	return content, s.seal(content)
}

// evictSetups removes the results that have gone unused for longest.
func (b *Book) evictSetups() {
	entries, _ := os.ReadDir(b.path(setupDir)) // the next result tries again
	used := func(e os.DirEntry) (when time.Time) {
		if info, err := e.Info(); err == nil {
			when = info.ModTime()
		}
		return when
	}
	slices.SortFunc(entries, func(x, y os.DirEntry) int { return used(y).Compare(used(x)) })
	for _, entry := range entries[min(maxSetups, len(entries)):] {
		b.removeSetup(entry.Name())
	}
}

// removeSetup leaves a result that is in use.
func (b *Book) removeSetup(key string) {
	lock, s := b.setupLock(key), newSite(b.path(setupDir, key))
	select {
	case lock <- struct{}{}:
		_ = os.Remove(s.path(contentFile))
		b.remove(s.dir)
		<-lock
	default:
	}
}
