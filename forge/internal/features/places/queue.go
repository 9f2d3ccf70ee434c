package places

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places/conflicts"
)

// start removes the markers of deleted repositories.
func (svc *service) start(ctx context.Context) error {
	if err := durable.MkdirAll(host.QueueMarker(svc.Dir, "")); err != nil {
		return err
	}
	markers, err := os.ReadDir(host.QueueMarker(svc.Dir, ""))
	if err != nil {
		return err
	}
	for _, marker := range markers {
		_, err := svc.Repos.RepoByDir(ctx, marker.Name())
		if fault.KindOf(err) == fault.NotFound {
			err = os.Remove(host.QueueMarker(svc.Dir, marker.Name()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (svc *service) pending(_ context.Context, all []accounts.Repo) (names []string, err error) {
	for _, listed := range all {
		if _, err := os.Stat(host.QueueMarker(svc.Dir, listed.Dir)); !errors.Is(err, fs.ErrNotExist) {
			names = append(names, listed.Name)
		}
	}
	return names, nil
}

func open(r *host.Repo) error {
	r.OnStop(r.Places.Start())
	r.OnStop(r.Checks.Start())
	r.OnStop(r.Queue.Start())
	r.OnStop(conflicts.Watch(r.Places))
	return nil
}
