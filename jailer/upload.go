package jailer

import (
	"context"
	"io"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/dustin/go-humanize"
)

// homeActor stands for a follower's home as an uploader. No actor can have this name.
const homeActor = "(home)"

// LFS decides which Git LFS objects enter a repository, and which leave it.
type LFS struct {
	repo    *refs.Repo
	quota   *quota.Quota
	pushes  *Pushes
	maxSize int64
}

// Upload takes a Git LFS object, which then waits for a push of that actor's. If a promoted push
// already points to it, it is judged at once.
func (l *LFS) Upload(ctx context.Context, actor string, oid lfs.OID, size int64, content io.Reader) error {
	store := l.repo.LFS()
	if err := l.receiveLarge(actor, oid, size, content); err != nil {
		return err
	}
	want, err := l.Wanted(oid)
	if want == nil && err == nil {
		want, err = l.wantOfLost(oid, size)
	}
	if want == nil {
		return err
	}
	if !want.Exempt {
		if err := judgeLate(ctx, store, actor, oid, want.Path); err != nil {
			l.pushes.dropUploads(actor, []lfs.OID{oid}, time.Now())
			return err
		}
	}
	return store.Admit(actor, []lfs.OID{oid}, nil)
}

// Copy lets in a Git LFS object that needs no judging: one from a follower's home, or of an import.
func (l *LFS) Copy(oid lfs.OID, size int64, content io.Reader) error {
	if err := l.receiveLarge(homeActor, oid, size, content); err != nil {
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

func (l *LFS) receiveLarge(actor string, oid lfs.OID, size int64, content io.Reader) error {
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

// wantOfLost is nil unless the repository has the object's pointer, as it does if the disk has lost the object.
func (l *LFS) wantOfLost(oid lfs.OID, size int64) (*lfs.Want, error) {
	if _, _, err := l.repo.Stat(object.Sum(object.KindBlob, lfs.Pointer(oid, size))); object.IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &lfs.Want{Path: oid.String()}, nil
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
