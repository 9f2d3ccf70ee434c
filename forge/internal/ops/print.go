package ops

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

const maxPatchSize = 64 << 20

var errPatchTooLarge = fault.New(fault.Limit, "the patch is past the limit of %d MiB", maxPatchSize>>20).Hint("fetch the branch, and use git diff")

// table prints a list with a row for each item.
func table[T any](header string, row func(T) []string) func(*command.Printer, []T) {
	return func(w *command.Printer, list []T) { w.Table(strings.Fields(header), each(list, row)) }
}

func short(hash string) string { return hash[:min(len(hash), 12)] }

func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04Z")
}

func describeUpdate(u refs.Update) string {
	name := strings.TrimPrefix(u.Ref, refs.Heads)
	switch {
	case u.New.IsZero():
		return name + " deleted"
	case u.Old.IsZero():
		return name + " created at " + u.New.Short()
	}
	return name + " " + u.Old.Short() + ".." + u.New.Short()
}

// describeUpdates fits in a table's cell, and leaves out the forge's own refs.
func describeUpdates(updates []refs.Update) string {
	const most = 3
	var visible []string
	for _, u := range updates {
		if !strings.HasPrefix(u.Ref, refs.Hidden) {
			visible = append(visible, describeUpdate(u))
		}
	}
	if len(visible) > most {
		visible = append(visible[:most], fmt.Sprintf("and %d more", len(visible)-most))
	}
	return strings.Join(visible, ", ")
}

func printPatch(w *command.Printer, p api.Patch) { w.Raw(p.Patch) }

// patchBuffer keeps a patch up to a limit, and then stops its writer.
type patchBuffer struct {
	kept  bytes.Buffer
	limit int
	cut   bool
}

func (b *patchBuffer) Write(p []byte) (int, error) {
	n, _ := b.kept.Write(p[:min(len(p), b.limit-b.kept.Len())])
	if b.cut = n < len(p); b.cut {
		return n, errPatchTooLarge
	}
	return n, nil
}

// whole returns the patch, given how its writer ended.
func (b *patchBuffer) whole(err error) (api.Patch, error) {
	if b.cut {
		return api.Patch{}, errPatchTooLarge
	}
	return api.Patch{Patch: b.kept.String()}, err
}
