package view

import (
	"bytes"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
)

// MaxPatchSize is the largest patch that an operation returns.
const MaxPatchSize = 64 << 20

var errPatchTooLarge = fault.New(fault.Limit, "the patch is past the limit of %d MiB", MaxPatchSize>>20).Hint("fetch the branch, and use git diff")

// PrintPatch prints a patch unchanged.
func PrintPatch(w *command.Printer, p api.Patch) { w.Raw(p.Patch) }

// PatchBuffer keeps a patch up to a limit, and then stops its writer.
type PatchBuffer struct {
	Kept  bytes.Buffer
	Limit int
	Cut   bool
}

func (b *PatchBuffer) Write(p []byte) (int, error) {
	n, _ := b.Kept.Write(p[:min(len(p), b.Limit-b.Kept.Len())])
	if b.Cut = n < len(p); b.Cut {
		return n, errPatchTooLarge
	}
	return n, nil
}

// Whole returns the patch, given how its writer ended.
func (b *PatchBuffer) Whole(err error) (api.Patch, error) {
	if b.Cut {
		return api.Patch{}, errPatchTooLarge
	}
	return api.Patch{Patch: b.Kept.String()}, err
}
