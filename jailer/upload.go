package jailer

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/dustin/go-humanize"
)

// homeActor stands for a follower's home as an uploader. No actor can have this name.
const homeActor = "(home)"

// Upload takes a Git LFS object, which then waits for a push of that actor's. If a promoted push
// already points to it, it is judged at once.
func (j *Jailer) Upload(ctx context.Context, actor string, oid lfs.OID, size int64, content io.Reader) error {
	store := j.repo.Large()
	if err := j.receiveLarge(actor, oid, size, content); err != nil {
		return err
	}
	want, err := wantOf(store, oid)
	if want == nil && err == nil {
		want, err = j.wantOfLost(oid, size)
	}
	if want == nil {
		return err
	}
	if !want.Exempt {
		if err := judgeLate(ctx, store, actor, oid, want.Path); err != nil {
			j.dropUploads(actor, []lfs.OID{oid}, time.Now())
			return err
		}
	}
	return store.Admit(actor, []lfs.OID{oid}, nil)
}

// Copy lets in a Git LFS object that needs no judging: one from a follower's home, or of an import.
func (j *Jailer) Copy(oid lfs.OID, size int64, content io.Reader) error {
	if err := j.receiveLarge(homeActor, oid, size, content); err != nil {
		return err
	}
	return j.repo.Large().Admit(homeActor, []lfs.OID{oid}, nil)
}

// SetMaxLarge replaces [lfs.DefaultMaxSize], unless bytes is zero. Call it before the Jailer is shared.
func (j *Jailer) SetMaxLarge(bytes int64) { j.maxLarge = bytes }

// CheckLarge refuses a size that no new Git LFS object may have.
func (j *Jailer) CheckLarge(size int64) error {
	if limit := cmp.Or(j.maxLarge, lfs.DefaultMaxSize); size < 0 || size > limit {
		return fault.New(fault.Limit, "an LFS object is past the limit of %s", humanize.IBytes(uint64(limit))).
			Hint("split the file; or an admin can raise `serve --max-lfs-size`")
	}
	return nil
}

func (j *Jailer) receiveLarge(actor string, oid lfs.OID, size int64, content io.Reader) error {
	if err := j.CheckLarge(size); err != nil {
		return err
	}
	release, err := j.quota.reserve(size, j.quota.limit)
	if err != nil {
		return err
	}
	defer release()
	return j.repo.Large().Upload(actor, oid, size, content)
}

// wantOf is nil for an object that is not wanted.
func wantOf(store lfs.Store, oid lfs.OID) (*lfs.Want, error) {
	stored, err := store.Wanted(oid)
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
func (j *Jailer) wantOfLost(oid lfs.OID, size int64) (*lfs.Want, error) {
	if _, _, err := j.repo.Stat(object.Sum(object.KindBlob, lfs.Pointer(oid, size))); object.IsMissing(err) {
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
