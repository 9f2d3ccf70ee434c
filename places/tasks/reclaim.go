package tasks

import (
	"context"
	"math"
	"time"

	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
)

// Reclaim takes again, for a run's next attempt, each task that the run has claimed and not ended itself.
// That attempt replays its claims from its records, so it must not start if one of them no longer holds.
func (b *Board) Reclaim(ctx context.Context, run identity.Principal, started time.Time, attempt int) error {
	all, err := b.List("", math.MaxInt)
	if err != nil {
		return err
	}
	for _, t := range all {
		if t.Updated.Before(started) {
			continue
		}
		ops, err := OperationsOf(b.repo, refs.Update{Ref: refPrefix + t.ID, New: t.tip})
		if err != nil {
			return b.repo.NameDamage(refPrefix+t.ID, err)
		}
		var last Operation
		for _, op := range ops {
			if op.Actor.Run == run.Run && op.Kind != KindComment && (op.Kind != KindAssign || op.Task.Claim.Run != run.Run) {
				last = op
			}
		}
		if last.Kind != KindClaim {
			continue
		}
		if _, err := b.claim(ctx, run, t.ID, last.Task.Claim.Until.Sub(last.Task.Updated), attempt); err != nil {
			return err
		}
	}
	return nil
}
