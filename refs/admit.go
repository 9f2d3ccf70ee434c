package refs

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// Up to these sizes objects enter one file each, as in git. A pack for every push would slow every reader.
const (
	maxLooseObjects = 100
	maxLooseBytes   = 2 << 20
)

// admission lists the files that bring a transaction's objects into the repository, in a safe order.
type admission struct {
	packs [][]admittedFile // each may point into those before it, and never to a loose object beside it
	loose []admittedFile
}

type admittedFile struct {
	path   string
	data   []byte // or
	source string // or neither, if the file is already there
}

// stage adds the files to a batch, and reports whether one of them is a pack.
func (a *admission) stage(batch *durable.Batch) bool {
	for i, pack := range a.packs {
		if i > 0 {
			batch.Then() // after a power cut, loose objects with missing history are dropped, but a pack is trusted
		}
		stageFiles(batch, pack)
	}
	stageFiles(batch, a.loose)
	return len(a.packs) > 0
}

func stageFiles(batch *durable.Batch, files []admittedFile) {
	for _, f := range files {
		switch {
		case f.data != nil:
			batch.Write(f.path, f.data)
		case f.source != "":
			batch.Link(f.source, f.path)
		default:
			batch.Confirm(f.path)
		}
	}
}

// admit prepares the objects that the updates reach, and no others: a pack can carry objects that nothing judged.
func (q *Quarantine) admit(ctx context.Context, updates []Update) (*admission, error) {
	c, err := q.reach(ctx, updates)
	if err != nil {
		return nil, err
	}
	if fitsLoose(q, c.fresh) {
		return admitLoose(q, c.fresh)
	}
	if err := q.spill(); err != nil {
		return nil, err
	}
	var packs []string
	rest := slices.DeleteFunc(slices.Clone(c.fresh), q.repo.objects.Packed) // a clone may send history again
	for _, pack := range q.disk.Packs() {
		if n := leading(pack, rest); n > 0 && 2*n >= pack.Count() && c.covers(pack) {
			packs, rest = append(packs, pack.Base), rest[n:]
		}
	}
	if !fitsLoose(q, rest) {
		pack, err := q.pack(ctx, rest, false)
		if err != nil {
			return nil, err
		}
		packs, rest = append(packs, pack), nil
	}
	a, err := admitLoose(q, rest)
	if err != nil {
		return nil, err
	}
	for _, base := range packs {
		// The long wait for the disk happens here, so that it holds up no other transaction.
		if err := durable.Sync(base + ".pack"); err != nil {
			return nil, err
		}
		path := filepath.Join(q.dir, "objects", "pack", filepath.Base(base))
		a.packs = append(a.packs, []admittedFile{{path: path + ".pack", source: base + ".pack"}, {path: path + ".idx", source: base + ".idx"}})
	}
	return a, nil
}

// leading counts the objects of a list that a pack has. It returns 0 unless they are all at the start
// of the list, because only then does none of them point to an object that enters later.
func leading(pack *odb.Pack, ids []object.ID) (n int) {
	for n < len(ids) && pack.Has(ids[n]) {
		n++
	}
	if slices.ContainsFunc(ids[n:], pack.Has) {
		return 0
	}
	return n
}

// covers reports whether a pack can enter whole.
func (c *closure) covers(pack *odb.Pack) bool {
	for id := range pack.IDs() {
		if c.known(id).kind == 0 && !c.q.repo.objects.Has(id) {
			return false
		}
	}
	return true
}

func fitsLoose(q *Quarantine, ids []object.ID) bool {
	if len(ids) > maxLooseObjects {
		return false
	}
	var total int64
	for _, id := range ids {
		if q.disk != nil && q.disk.Packed(id) {
			_, size, _ := q.Stat(id) // an object that cannot be read fails when it is copied
			total += size
		}
	}
	return total <= maxLooseBytes
}

func admitLoose(q *Quarantine, ids []object.ID) (*admission, error) {
	store, a := q.repo.objects, &admission{}
	for _, id := range ids {
		file := admittedFile{path: store.LoosePath(id)}
		switch {
		case store.Packed(id):
			continue
		case store.Loose(id): // perhaps from a transaction that is still being written
		case q.disk != nil && !q.disk.Packed(id) && q.disk.Loose(id):
			file.source = q.disk.LoosePath(id)
		default:
			kind, data, err := q.Read(id)
			if err != nil {
				return nil, err
			}
			var loose bytes.Buffer
			if err := odb.WriteLoose(&loose, kind, int64(len(data)), bytes.NewReader(data)); err != nil {
				return nil, err
			}
			file.data = loose.Bytes()
		}
		a.loose = append(a.loose, file)
	}
	return a, nil
}

// pack has git write a pack of exactly these objects, and returns its path without an extension.
func (q *Quarantine) pack(ctx context.Context, ids []object.ID, background bool) (string, error) {
	c, err := q.command("pack-objects")
	if err != nil {
		return "", err
	}
	c.Background = background
	return q.packObjects(ctx, c, func(git io.Writer) error {
		list := bufio.NewWriter(git)
		for _, id := range ids {
			fmt.Fprintln(list, id)
		}
		return list.Flush()
	})
}

// packObjects completes and runs a pack-objects command. The pack is not among those that q reads.
func (q *Quarantine) packObjects(ctx context.Context, c gitexec.Command, input func(io.Writer) error) (string, error) {
	prefix := filepath.Join(q.path, "pack")
	var name strings.Builder
	c.Args, c.Stdout = append(c.Args, "--quiet", "--delta-base-offset", "--threads=1", "--window-memory=64m", prefix), &name
	err := failpoint.Do("write", prefix, func() error { return q.storage.git.Feed(ctx, c, input) })
	return prefix + "-" + strings.TrimSpace(name.String()), err
}
