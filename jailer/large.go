package jailer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// largeFiles is the Git LFS objects that a push points to and the repository lacks. They share its verdict.
type largeFiles struct {
	store lfs.Store
	actor string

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
			err = cmp.Or(err, l.store.Keep(l.actor, oid, time.Now().Add(HeldFor+lfs.WaitFor)))
		} else {
			l.store.Drop(l.actor, oid)
		}
	}
	return err
}

// Upload takes a Git LFS object, which then waits for a push of that actor's. If a promoted push
// already points to it, it is judged at once.
func (j *Jailer) Upload(ctx context.Context, actor string, oid lfs.OID, size int64, content io.Reader) error {
	release, err := j.quota.reserve(size, false)
	if err != nil {
		return err
	}
	defer release()
	store := j.repo.Large()
	if err := store.Upload(actor, oid, size, content); err != nil {
		return err
	}
	stored, err := store.Wanted(oid)
	if stored == nil {
		return err
	}
	var want lfs.Want
	if err := refs.DecodeVersioned(stored, lfs.WantVersion, &want); err != nil {
		return err
	}
	if !want.Exempt {
		if err := judgeLate(ctx, store, actor, oid, want.Path); err != nil {
			store.Drop(actor, oid)
			return err
		}
	}
	return store.Admit(actor, []lfs.OID{oid}, nil)
}

func judgeLate(ctx context.Context, store lfs.Store, actor string, oid lfs.OID, path string) error {
	upload, err := store.OpenUpload(actor, oid)
	if err != nil {
		return err
	}
	defer upload.Close()
	findings, err := secretsInUpload(ctx, edit{Change: object.Change{Path: path}}, upload)
	if len(findings) == 0 {
		return err
	}
	return fault.New(fault.Denied, "the Jailer refused the content of %s: line %d looks like a credential", Mask(path), findings[0].Line).
		Hint("commit the file without it, and push that")
}
