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

// largeFiles is the Git LFS objects that a push points to and the repository lacks. They share its verdict.
type largeFiles struct {
	heldFor time.Duration
	store   lfs.Store
	actor   string

	mu       sync.Mutex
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
	if _, admitted := t.large.store.Size(oid); admitted {
		return nil, nil
	}
	upload, err := t.large.store.OpenUpload(t.large.actor, oid)
	t.large.note(oid, err == nil, lfs.Want{Path: e.Path, Exempt: exempt})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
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

func (l *largeFiles) note(oid lfs.OID, uploaded bool, want lfs.Want) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if uploaded {
		l.uploaded = append(l.uploaded, oid)
	} else {
		l.wanted[oid] = want
	}
}

// follow does to the uploads what the verdict does to their push.
func (l *largeFiles) follow(verdict Verdict) (err error) {
	if verdict == Promoted && len(l.uploaded)+len(l.wanted) > 0 {
		return l.store.Admit(l.actor, l.uploaded, l.wanted)
	}
	for _, oid := range l.uploaded {
		if verdict == Held {
			err = cmp.Or(err, l.store.Keep(l.actor, oid, time.Now().Add(l.heldFor+lfs.WaitFor)))
		} else {
			l.store.Drop(l.actor, oid)
		}
	}
	return err
}

// releaseUploads drops the uploads that waited for a decided push, as far as no held one of that actor's may need them.
func (j *Jailer) releaseUploads(actor refs.Actor) {
	since := time.Now()
	for _, l := range j.docket.list(func(l label) bool { return l.verdict == Held && l.actor == actorTag(actor) }) {
		since = time.Unix(0, l.nanos).Add(-time.Second) // the oldest comes last, and some disks keep only seconds
	}
	j.repo.Large().Release(actor.Name, since.Add(j.heldFor+lfs.WaitFor))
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
func (j *Jailer) wantLarge(ctx context.Context, objects *refs.Quarantine) error {
	store, oids, wanted := j.repo.Large(), map[lfs.OID]bool{}, map[lfs.OID]lfs.Want{}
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

// pruneLarge erases the LFS objects that nothing points to.
func (j *Jailer) pruneLarge(ctx context.Context) error {
	store, kept := j.repo.Large(), map[lfs.OID]bool{}
	if !store.InUse() {
		return nil
	}
	if err := j.repo.EachStored(ctx, func(id object.ID) error { return notePointer(j.repo, id, kept) }); err != nil {
		return err
	}
	return store.Retain(kept)
}
