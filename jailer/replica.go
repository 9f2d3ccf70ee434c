package jailer

import (
	"context"
	"io"

	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Sync lets in what a follower has pulled, with its pack if there is one. The home has judged that, so only the quota applies.
// If the home uses Git LFS, the objects that new files point to become wanted.
func (j *Jailer) Sync(ctx context.Context, in refs.Pulled, pack io.Reader, large bool) error {
	before := j.repo.Snapshot().Seq()
	defer func() {
		if seq := j.repo.Snapshot().Seq(); seq != before {
			j.Pushes.index.follow(seq)
		}
	}()
	if pack == nil {
		return j.repo.Replication.Sync(ctx, in)
	}
	// What replaces the history is beside the old for a while, and is how a full repository gets room.
	if err := in.Objects.ReceiveImport(ctx, j.Quota.Metered(quota.Replacement, pack)); err != nil {
		return err
	}
	release := func() {}
	defer func() { release() }()
	in.Accept = func(purges bool) error {
		use := quota.Records
		if (purges || in.Whole) && j.repo.Snapshot().Seq() > 0 {
			use = quota.Replacement
		}
		reserved, err := j.Quota.Reserve(in.Objects.Size(), use)
		if err != nil {
			return err
		}
		if release = reserved; !large {
			return nil
		}
		return j.LFS.wantLarge(ctx, in.Objects)
	}
	return j.repo.Replication.Sync(ctx, in)
}

// Reclaim lets in the entries that a restored home had once judged and signed, and has lost.
func (j *Jailer) Reclaim(ctx context.Context, objects *refs.Quarantine, tip object.ID) error {
	return j.repo.Replication.Reclaim(ctx, refs.Incoming{Objects: objects, Tip: tip, Accept: func(bool) error { return j.LFS.wantLarge(ctx, objects) }})
}
