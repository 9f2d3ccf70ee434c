package jailer

import (
	"context"
	"io"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/dustin/go-humanize"
)

// homeActor is the uploader of the objects that a follower copies from its home. No actor can have this name.
const homeActor = "(home)"

// LFS decides which Git LFS objects enter a repository, and which leave it.
type LFS struct {
	secrets *secret.Holder
	repo    *refs.Repo
	quota   *quota.Quota
	pushes  *Pushes
	maxSize int64
}

// Upload takes a Git LFS object, which then waits for a push of that actor's. If a promoted push
// already points to it, it is judged at once.
func (l *LFS) Upload(ctx context.Context, actor string, oid lfs.OID, size int64, content io.Reader) error {
	store := l.repo.LFS()
	if err := l.receive(actor, oid, size, content); err != nil {
		return err
	}
	want, err := l.Wanted(oid)
	if want == nil && err == nil {
		want, err = l.wantOfLost(oid, size)
	}
	if want == nil {
		return err
	}
	if err := (scanner{values: l.secrets.Values(), exempt: want.Exempt}).scanLateUpload(ctx, store, actor, oid, want.Path); err != nil {
		l.pushes.dropUploads(actor, []lfs.OID{oid}, time.Now())
		return err
	}
	return store.Admit(actor, []lfs.OID{oid}, nil)
}

// Copy lets in a Git LFS object that needs no judging: one from a follower's home, or of an import.
func (l *LFS) Copy(oid lfs.OID, size int64, content io.Reader) error {
	if err := l.receive(homeActor, oid, size, content); err != nil {
		return err
	}
	return l.repo.LFS().Admit(homeActor, []lfs.OID{oid}, nil)
}

// CheckSize refuses a size that no new Git LFS object may have.
func (l *LFS) CheckSize(size int64) error {
	if size < 0 || size > l.maxSize {
		return fault.New(fault.Limit, "an LFS object is past the limit of %s", humanize.IBytes(uint64(l.maxSize))).
			Hint("split the file; or an admin can raise `serve --max-lfs-size`")
	}
	return nil
}

func (l *LFS) receive(actor string, oid lfs.OID, size int64, content io.Reader) error {
	if err := l.CheckSize(size); err != nil {
		return err
	}
	release, err := l.quota.Reserve(size, quota.Content)
	if err != nil {
		return err
	}
	defer release()
	return l.repo.LFS().Upload(actor, oid, size, content)
}

// Wanted says where history points to an object that the repository lacks. It returns nil for any other object.
func (l *LFS) Wanted(oid lfs.OID) (*lfs.Want, error) {
	stored, err := l.repo.LFS().Wanted(oid)
	if stored == nil {
		return nil, err
	}
	var want lfs.Want
	if err := refs.DecodeVersioned(stored, lfs.WantVersion, &want); err != nil {
		return nil, err
	}
	return &want, nil
}

// wantOfLost returns nil unless the repository has a pointer to the object, which means that the disk has lost the object.
func (l *LFS) wantOfLost(oid lfs.OID, size int64) (*lfs.Want, error) {
	if _, _, err := l.repo.Stat(object.Sum(object.KindBlob, lfs.Pointer(oid, size))); object.IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &lfs.Want{Path: oid.String()}, nil
}

func (s scanner) scanLateUpload(ctx context.Context, store lfs.Store, actor string, oid lfs.OID, path string) error {
	upload, err := store.OpenUpload(actor, oid)
	if err != nil {
		return err
	}
	defer upload.Close()
	findings, err := s.secretsInUpload(ctx, edit{Change: object.Change{Path: path}}, upload)
	if len(findings) == 0 {
		return err
	}
	return fault.New(fault.Denied, "the Jailer refused the content of %s: line %d looks like a credential", Mask(path), findings[0].Line).
		Hint("commit the file without it, and push that")
}

// wantMissing records as wanted the objects that another forge's new files point to, and that this forge lacks.
func (l *LFS) wantMissing(ctx context.Context, objects *refs.Quarantine) error {
	store, wanted := l.repo.LFS(), map[lfs.OID]lfs.Want{}
	pointers, err := lfs.ReadPointers(ctx, objects, objects.Blobs())
	if err != nil {
		return err
	}
	for _, p := range pointers {
		if _, admitted := store.Size(p.OID); !admitted {
			wanted[p.OID] = lfs.Want{Path: p.OID.String()}
		}
	}
	return store.Admit("", nil, wanted)
}

// Prune erases the objects that no stored file points to, except those in kept.
func (l *LFS) Prune(ctx context.Context, kept map[lfs.OID]bool) error {
	if !l.repo.LFS().InUse() {
		return nil
	}
	err := l.repo.Maintenance.EachStored(ctx, func(id object.ID) error {
		pointer, found, err := lfs.ReadPointer(l.repo, id)
		if found {
			kept[pointer.OID] = true
		}
		return err
	})
	if err != nil {
		return err
	}
	return l.repo.LFS().Retain(kept)
}

// DropUploads removes the LFS objects that came with a step, and have not been let in.
func (l *LFS) DropUploads(s Screening) {
	for _, objects := range s.lfs {
		l.pushes.dropUploads(objects.actor, objects.uploaded, time.Now())
	}
}
