package ops

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
)

// warnOfDamage names the damaged records that a repository's lists leave out. Reading a list finds them, so this comes afterwards.
func warnOfDamage(ctx context.Context, repo *core.Repo) {
	for _, d := range slices.Concat(repo.Git.Damaged(), repo.Jailer.Pushes.Damaged()) {
		shown := d.Shown()
		notice.Warn(ctx, fault.New(fault.Internal, "in %s, %s, so lists may leave it out", repo.Name, shown.Cause).Hint("%s", shown.Next))
	}
}
