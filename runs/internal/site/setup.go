package site

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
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
func (j *Job) setupOf(scriptIn, inputsIn object.ID) (setup, error) {
	h, err := readHook(j.Objects, scriptIn, SetupHook)
	if h.command == nil || err != nil {
		return setup{}, err
	}
	inputs, err := h.inputs()
	s, key := setup{command: h.command, files: map[string]object.Node{}}, sha256.New()
	fmt.Fprintf(key, "%s %q\n", h.node.ID, j.store.host.Mounts)
	for _, name := range inputs {
		node, lookupErr := object.Lookup(j.Objects, inputsIn, name)
		s.files[name], err = node, cmp.Or(err, lookupErr)
		fmt.Fprintf(key, "%o %s\n", node.Mode, node.ID)
	}
	s.files[SetupHook], s.key = h.node, hex.EncodeToString(key.Sum(nil)[:16])
	return s, err
}

// copySetup gives an empty site the hook's result, from the cache if that has it.
func (j *Job) copySetup(ctx context.Context, hook setup, to *Site) (seal, error) {
	cache, err := j.store.take(ctx, j.store.path(setupDir, hook.key))
	if err != nil {
		return seal{}, err
	}
	content, whole := cache.readSeal()
	if !whole {
		if content, err = j.runSetup(ctx, hook, cache); err != nil {
			cache.Discard()
			return content, err
		}
		keys := namesIn(j.store.path(setupDir), time.Time{})
		for _, key := range keys[min(maxSetups, len(keys)):] {
			j.store.removeIdle(j.store.path(setupDir, key))
		}
	}
	defer cache.Release()
	limit := j.store.host.Limits.Disk
	return content, cmp.Or(os.Chtimes(cache.dir, time.Time{}, time.Now()),
		workspace.Copy(ctx, cache.Path, to.Path, limit), workspace.Copy(ctx, cache.path(homeDir), to.path(homeDir), limit))
}

func (j *Job) runSetup(ctx context.Context, hook setup, s *Site) (content seal, err error) {
	c, err := j.asTrunk(j.At.TrunkTip())
	if err != nil {
		return content, err
	}
	if c.Files, err = workspace.Edit(j.Objects, c.Files, hook.files); err != nil {
		return content, err
	}
	if _, err := j.rebuild(ctx, s, setup{}); err != nil {
		return content, err
	}
	if err := j.reset(ctx, s, content, c); err != nil {
		return content, err
	}
	spec := j.Spec(s, hook.command...)
	spec.Limits.Time = maxSetupTime
	result, err := sandbox.Run(ctx, j.store.host.Executor, spec)
	switch {
	case err != nil && ctx.Err() == nil && fault.KindOf(err) != fault.Internal:
		return content, fault.New(fault.Invalid, "%s did not start: %v", SetupHook, err)
	case err != nil:
		return content, err
	case result.Limit == sandbox.LimitTime:
		return content, fault.New(fault.Limit, "%s hit its time limit of %v", SetupHook, maxSetupTime).Hint("move slow work into a step")
	case result.ExitCode != 0:
		return content, fault.New(fault.Invalid, "%s failed: %s", SetupHook, cmp.Or(result.Message, fmt.Sprintf("exit status %d", result.ExitCode))).
			Hint("see the log; of a Place's changes it sees only itself and the files in its `# inputs:` line")
	}
	content.Setup = hook.key
	if content.Made, err = s.Prune(j.Objects, c.Files); err != nil {
		return content, err
	}
	return content, s.writeSeal(content)
}
