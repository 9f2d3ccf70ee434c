package jailer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Commit lets in what was judged. tx adds the entry's kind and actor, and any updates of hidden refs
// that record it. [refs.ErrStale] means that the push must be judged again.
func (j *Jailer) Commit(ctx context.Context, judged *Judgement, tx refs.Transaction) (refs.Entry, error) {
	if judged.Verdict != Promoted {
		return refs.Entry{}, fmt.Errorf("a %s push cannot be committed", judged.Verdict)
	}
	if at := slices.IndexFunc(tx.Updates, func(u refs.Update) bool { return !strings.HasPrefix(u.Ref, refs.Hidden) }); at >= 0 {
		return refs.Entry{}, fmt.Errorf("the update of %s was not judged", tx.Updates[at].Ref)
	}
	tx.Updates = append(refUpdates(judged.push.Updates), tx.Updates...)
	tx.Objects, tx.Policy, tx.Trunk = judged.push.Objects, judged.policy.file.ID, cmp.Or(judged.push.Trunk, tx.Trunk)
	j.pruning.RLock()
	defer j.pruning.RUnlock()
	release, err := j.prepare(ctx, judged, tx)
	if err != nil {
		return refs.Entry{}, err
	}
	defer release()
	assumed := tx.Assumes
	for at := judged.push.At; ; {
		trunk := refs.Heads + at.Trunk()
		tx.Assumes = judged.push.assumedNamesakes()
		tx.Assumes[trunk] = at.Get(trunk)
		if len(judged.push.Updates) > 0 { // a purge since the judging may have erased what this push builds on
			tx.Assumes[PurgedRef] = judged.push.At.Get(PurgedRef)
		}
		maps.Copy(tx.Assumes, assumed)
		entry, err := j.repo.Commit(ctx, tx)
		if err == nil {
			j.Pushes.index.follow(entry.Seq)
			return entry, nil
		}
		now := j.repo.Snapshot()
		if !errors.Is(err, refs.ErrStale) || now.Get(trunk) == at.Get(trunk) {
			return entry, err
		}
		// The verdict still holds after the trunk has moved, unless the policy has changed.
		if rules, policyErr := j.policyAt(now); policyErr != nil || rules.file != judged.policy.file || at.TrunkTip().IsZero() {
			return entry, err
		}
		at = now
	}
}

// prepare reserves room for a transaction's objects, and lets in its LFS objects.
func (j *Jailer) prepare(ctx context.Context, judged *Judgement, tx refs.Transaction) (release func(), err error) {
	if tx.Objects != nil && judged.prunes != j.prunes.Load() { // what it builds on may be gone
		if err := tx.Objects.Connect(ctx, tx.Updates); err != nil {
			return nil, err
		}
	}
	use := quota.Records
	if tx.Push != "" && slices.ContainsFunc(judged.push.Updates, func(u Update) bool { return !u.New.IsZero() }) {
		use = quota.Content
	}
	if release, err = j.Quota.ReserveFor(tx.Objects, use); err != nil {
		return nil, err
	}
	for _, large := range append([]*lfsObjects{judged.lfs}, judged.joined...) {
		if err := large.admit(); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

// Admit lets in a transaction that moves only hidden refs, such as a comment or an episode.
// texts must hold every word of a user's that its objects do.
func (j *Jailer) Admit(ctx context.Context, tx refs.Transaction, texts ...Text) (refs.Entry, error) {
	for {
		at := j.repo.Snapshot()
		judged, err := j.Judge(ctx, Push{At: at, Objects: tx.Objects, Pusher: Pusher{Actor: tx.Actor}, Texts: texts})
		if err != nil {
			return refs.Entry{}, err
		}
		if judged.Verdict != Promoted {
			return refs.Entry{}, Refusal("the Jailer refused this", judged.Findings)
		}
		entry, err := j.Commit(ctx, judged, tx)
		if !errors.Is(err, refs.ErrStale) || j.repo.Snapshot().TrunkTip() == at.TrunkTip() {
			return entry, err
		}
	}
}

// Refusal is an error that lists findings.
func Refusal(cause string, findings []Finding) *fault.Error {
	var lines strings.Builder
	for _, f := range findings {
		lines.WriteString("\n" + f.String())
	}
	return fault.New(fault.Denied, "%s:%s", cause, lines.String())
}

// Sync lets in what a follower has pulled, with its pack if there is one. The home has judged that, so only the quota applies.
// If the home uses Git LFS, the objects that new files point to become wanted.
func (j *Jailer) Sync(ctx context.Context, in refs.Pulled, pack io.Reader, usesLFS bool) error {
	before := j.repo.Snapshot().Seq()
	defer func() {
		if seq := j.repo.Snapshot().Seq(); seq != before {
			j.Pushes.index.follow(seq)
		}
	}()
	if pack == nil {
		return j.repo.Replication.Sync(ctx, in)
	}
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
		if release = reserved; !usesLFS {
			return nil
		}
		return j.LFS.wantMissing(ctx, in.Objects)
	}
	return j.repo.Replication.Sync(ctx, in)
}

// Reclaim lets in the entries that a restored home had once judged and signed, and has lost.
func (j *Jailer) Reclaim(ctx context.Context, objects *refs.Quarantine, tip object.ID) error {
	return j.repo.Replication.Reclaim(ctx, refs.Incoming{Objects: objects, Tip: tip, Accept: func(bool) error { return j.LFS.wantMissing(ctx, objects) }})
}
