package forge

import (
	"context"

	"github.com/bailey-forge/bailey/memory"
)

// Trial says how to measure `memory files` on a history.
type Trial = memory.Trial

// Evaluate measures `memory files` on any git repository, offline.
func Evaluate(ctx context.Context, t Trial) (memory.Evaluation, error) {
	return memory.Evaluate(ctx, t)
}
