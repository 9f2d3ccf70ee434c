package jailer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// largeFiles is the Git LFS objects that a push points to. Its uploads share its verdict.
type largeFiles struct {
	store lfs.Store
	actor string

	mu       sync.Mutex
	all      []lfs.OID
	uploaded []lfs.OID
	wanted   map[lfs.OID]lfs.Want
}

func pointerIn(src object.Source, blob object.ID, size int64) (oid lfs.OID, found bool, err error) {
	if !lfs.MayBePointer(size) {
		return oid, false, nil
	}
	content, err := object.ReadAs(src, blob, object.KindBlob)
	oid, found = lfs.ParsePointer(content)
	return oid, found, err
}

// checkLarge judges the upload that a file points to, if it is a pointer. The policy's max_file_size
// is not for those. One that was not uploaded is no offence, since it may be kept on another server.
func (t *trial) checkLarge(ctx context.Context, e edit, size int64, exempt bool) ([]Finding, error) {
	oid, found, err := pointerIn(t.Objects, e.To.ID, size)
	if !found {
		return nil, err
	}
	upload, err := t.large.note(oid, lfs.Want{Path: e.Path, Exempt: exempt})
	if upload == nil {
		return nil, err
	}
	defer upload.Close()
	if exempt {
		return nil, nil
	}
	return secretsInUpload(ctx, e, upload)
}

func secretsInUpload(ctx context.Context, e edit, upload *os.File) ([]Finding, error) {
	info, err := upload.Stat()
	if err != nil {
		return nil, err
	}
	return secretsInReader(ctx, e, upload, min(info.Size()+1, scanWindow))
}

// findLarge is checkLarge for an import, which looks at no file unless the trunk or the pusher shows that LFS is in use.
func (t *trial) findLarge(ctx context.Context) error {
	uploads, _ := os.ReadDir(t.large.store.Uploads) // there is none until the first upload
	if len(uploads) == 0 && !slices.ContainsFunc(t.Updates, t.tracksLarge) {
		return nil
	}
	for _, blob := range t.Objects.Blobs() {
		file := object.Node{Mode: object.ModeFile, ID: blob}
		size, err := t.sizeOf(file)
		if err == nil {
			_, err = t.checkLarge(ctx, edit{Change: object.Change{To: file}}, size, true)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// tracksLarge takes whatever it cannot read for a no.
func (t *trial) tracksLarge(u Update) bool {
	if u.Ref != refs.Heads+t.Trunk {
		return false
	}
	tree, _ := object.TreeOf(t.Objects, u.New)
	file, _ := object.Lookup(t.Objects, tree, ".gitattributes")
	if size, _ := t.sizeOf(file); size == 0 || size > scanWindow {
		return false
	}
	attributes, _ := object.ReadAs(t.Objects, file.ID, object.KindBlob)
	return bytes.Contains(attributes, []byte("filter=lfs"))
}

// note opens the object's upload, if it needs one and has one.
func (l *largeFiles) note(oid lfs.OID, want lfs.Want) (*os.File, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, oid)
	if _, admitted := l.store.Size(oid); admitted {
		return nil, nil
	}
	upload, err := l.store.OpenUpload(l.actor, oid)
	if errors.Is(err, fs.ErrNotExist) {
		l.wanted[oid] = want
		return nil, nil
	}
	l.uploaded = append(l.uploaded, oid)
	return upload, err
}

func (l *largeFiles) admit() error {
	if len(l.uploaded)+len(l.wanted) == 0 {
		return nil
	}
	return l.store.Admit(l.actor, l.uploaded, l.wanted)
}

// HeldLFS is the LFS objects that held pushes point to.
func (p *Pushes) HeldLFS() (map[lfs.OID]bool, error) {
	oids := map[lfs.OID]bool{}
	for _, l := range p.docket.list(func(l label) bool { return l.verdict == Held }) {
		record, err := p.docket.read(l.id)
		if err != nil {
			return nil, err
		}
		for _, oid := range record.Large {
			oids[oid] = true
		}
	}
	return oids, nil
}

// dropUploads removes what an actor sent for a push that is over, unless a held one needs it. What it misses expires.
func (p *Pushes) dropUploads(actor string, oids []lfs.OID, sentBy time.Time) {
	if len(oids) == 0 {
		return
	}
	needed, err := p.HeldLFS()
	for _, oid := range oids {
		if err == nil && !needed[oid] {
			p.repo.LFS().Drop(actor, oid, sentBy)
		}
	}
}

// notePointer adds the LFS object that a git object points to, if it is a pointer.
func notePointer(src object.Source, id object.ID, oids map[lfs.OID]bool) error {
	kind, size, err := src.Stat(id)
	if err != nil || kind != object.KindBlob {
		return err
	}
	oid, found, err := pointerIn(src, id, size)
	if found {
		oids[oid] = true
	}
	return err
}

// wantLarge notes the LFS objects that another forge's entries point to, and this one lacks.
func (l *LFS) wantLarge(ctx context.Context, objects *refs.Quarantine) error {
	store, oids, wanted := l.repo.LFS(), map[lfs.OID]bool{}, map[lfs.OID]lfs.Want{}
	for _, blob := range objects.Blobs() {
		if err := cmp.Or(context.Cause(ctx), notePointer(objects, blob, oids)); err != nil {
			return err
		}
	}
	for oid := range oids {
		if _, admitted := store.Size(oid); !admitted {
			wanted[oid] = lfs.Want{Path: oid.String()}
		}
	}
	return store.Admit("", nil, wanted)
}

// Prune erases the LFS objects that nothing in the store points to, and that are not among the kept.
func (l *LFS) Prune(ctx context.Context, kept map[lfs.OID]bool) error {
	store := l.repo.LFS()
	if !store.InUse() {
		return nil
	}
	if err := l.repo.Maintenance.EachStored(ctx, func(id object.ID) error { return notePointer(l.repo, id, kept) }); err != nil {
		return err
	}
	return store.Retain(kept)
}
