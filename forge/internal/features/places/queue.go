package places

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places/queue"
)

// marker names the file that says a repository has promotions or checks due.
func (svc *service) marker(repoDir string) string {
	return filepath.Join(svc.Dir, host.QueuesDir, repoDir)
}

// start removes the markers of deleted repositories.
func (svc *service) start(ctx context.Context) error {
	if err := durable.MkdirAll(svc.marker("")); err != nil {
		return err
	}
	markers, err := os.ReadDir(svc.marker(""))
	if err != nil {
		return err
	}
	for _, marker := range markers {
		_, err := svc.Repos.RepoByDir(ctx, marker.Name())
		if fault.KindOf(err) == fault.NotFound {
			err = os.Remove(svc.marker(marker.Name()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (svc *service) pending(_ context.Context, all []accounts.Repo) (names []string, err error) {
	for _, listed := range all {
		if _, err := os.Stat(svc.marker(listed.Dir)); !errors.Is(err, fs.ErrNotExist) {
			names = append(names, listed.Name)
		}
	}
	return names, nil
}

func (svc *service) open(r *host.Repo) error {
	r.Queue = queue.New(queue.Config{Places: r.Places, Checks: r.Checks, Forge: svc.Forge, Marker: svc.marker(r.Dir), Log: svc.Log.With("repo", r.Name)})
	r.OnStop(r.Places.Start())
	r.OnStop(r.Checks.Start())
	r.OnStop(r.Queue.Start())
	return nil
}
