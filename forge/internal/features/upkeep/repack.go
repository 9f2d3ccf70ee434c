package upkeep

import (
	"context"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/wait"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
)

const (
	quietTime = time.Second
	// maxRepackDelay is how long a repository that is never quiet can put off a repack.
	maxRepackDelay = time.Minute
	repackRetry    = 10 * time.Minute
)

// keepPacked repacks a repository when it needs that. An idle one sets no timer.
func (svc *service) keepPacked(r *host.Repo) error {
	r.OnStop(tail.Start(context.Background(), tail.Config{
		Repo: r.Git,
		Step: func(ctx context.Context, _ *refs.Snapshot) (time.Time, error) { return time.Time{}, svc.repack(ctx, r) },
		Failed: func(err error, _ int) time.Duration {
			svc.Log.Warn("repack failed", "repo", r.Name, "error", err)
			return repackRetry
		},
	}))
	return nil
}

func (svc *service) repack(ctx context.Context, r *host.Repo) error {
	if err := awaitQuiet(ctx, r.Git); err != nil {
		return err
	}
	if due, err := r.Git.Maintenance.RepackDue(); !due || err != nil {
		return err
	}
	started := time.Now()
	if err := r.Git.Maintenance.Repack(ctx); err != nil {
		return err
	}
	svc.Log.Info("repacked", "repo", r.Name, "took", time.Since(started))
	return nil
}

func awaitQuiet(ctx context.Context, git *refs.Repo) error {
	for start := time.Now(); ; {
		at := git.Snapshot()
		if err := wait.Sleep(ctx, quietTime); err != nil {
			return err
		}
		if git.Snapshot() == at || time.Since(start) > maxRepackDelay {
			return nil
		}
	}
}
