package job

import (
	"context"
	"fmt"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/worker"
)

// setupOf takes the set-up hook from one tree, and its inputs from another. It is nil if there is no hook.
//
// The hook runs on the trunk's files with these in their places, and knows no Place and no run. So all
// that a Place can tell it is in the key, and a Place cannot change what another finds in the cache.
func (j *Job) setupOf(ctx context.Context, scriptIn, inputsIn object.ID) (*worker.Setup, error) {
	h, err := readHook(j.Objects, scriptIn, SetupHook)
	if h.command == nil || err != nil {
		return nil, err
	}
	inputs, err := h.inputs()
	if err != nil {
		return nil, err
	}
	setup, files := &worker.Setup{Name: SetupHook, Key: h.node.ID.String(), Command: h.command}, map[string]object.Node{}
	for _, name := range inputs {
		if files[name], err = object.Lookup(j.Objects, inputsIn, name); err != nil {
			return nil, err
		}
		setup.Key += fmt.Sprintf(" %o %s", files[name].Mode, files[name].ID)
	}
	files[SetupHook] = h.node
	w, err := j.asTrunk(j.At.TrunkTip())
	if err != nil {
		return nil, err
	}
	if w.Files, err = j.Objects.EditTree(w.Files, files); err != nil {
		return nil, err
	}
	setup.Clone, err = j.cloneOf(ctx, w, false)
	return setup, err
}
