package refs

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/refs/object"
)

// ExportPack adds to dir a pack, which anyone may read, of what tip reaches and no excluded commit does.
// It returns the pack's name without an extension. dir must be on the repository's file system.
func (q *Quarantine) ExportPack(ctx context.Context, dir string, tip object.ID, excluded ...object.ID) (string, error) {
	c, err := q.command("pack-objects", "--quiet", "--revs", "--delta-base-offset", filepath.Join(dir, "pack"))
	if err != nil {
		return "", err
	}
	revisions := tip.String() + "\n"
	for _, id := range excluded {
		if !id.IsZero() {
			revisions += "^" + id.String() + "\n"
		}
	}
	c.Stdin = strings.NewReader(revisions)
	hash, err := q.produce(ctx, c, dir)
	name := "pack-" + string(bytes.TrimSpace(hash))
	for _, extension := range []string{".pack", ".idx"} {
		if path := filepath.Join(dir, name+extension); err == nil {
			err = cmp.Or(os.Chmod(path, 0o444), durable.Sync(path))
		}
	}
	return name, cmp.Or(err, durable.Sync(dir))
}

// Inspect has git check the objects that the forge put here, and adds what is wrong to [Quarantine.Defects].
func (q *Quarantine) Inspect(ctx context.Context) error {
	if err := q.spill(); err != nil {
		return err
	}
	defects, err := q.fsck(ctx)
	q.defects = append(q.defects, defects...)
	return err
}
