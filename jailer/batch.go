package jailer

import (
	"errors"
	"slices"
)

// Join makes one judgement of the promotions of a batch, so that one transaction lands them all. They must have been
// judged in the same snapshot and quarantine, each onto the result of the one before, and none may be held or discarded.
func Join(batch []*Judgement) (*Judgement, error) {
	whole := *batch[0]
	whole.push.Updates = slices.Clone(whole.push.Updates)
	for _, next := range batch[1:] {
		target, moves := &whole.push.Updates[0], next.push.Updates[0]
		if next.Verdict != Promoted || next.push.At != whole.push.At || next.push.Objects != whole.push.Objects || moves.Ref != target.Ref || moves.Old != target.New {
			return nil, errors.New("the promotions of a batch were not accepted one onto the other")
		}
		target.New = moves.New
		whole.push.Updates = append(whole.push.Updates, next.push.Updates[1:]...)
		whole.joined = append(whole.joined, next.lfs)
	}
	return &whole, nil
}
