package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/refs"
)

// findDamaged names the repositories that would not come back whole from a copy.
func findDamaged(ctx context.Context, data string, repos []accounts.Repo) (names []string, err error) {
	for _, repo := range repos {
		dir := filepath.Join(data, datadir.ReposDir, repo.Dir)
		found, err := refs.Examine(ctx, dir, nil)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if _, absent := os.Stat(dir); errors.Is(absent, fs.ErrNotExist) { // it has been deleted since it was copied
			continue
		}
		if err != nil || len(found.BadLarge) > 0 {
			names = append(names, repo.Name)
		}
	}
	return names, nil
}
