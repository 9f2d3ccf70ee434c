package worker

import (
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/lfsfilter"
	"github.com/bailey-forge/bailey/sandbox"
)

// objects is the folder that the job's clones borrow from.
func (w *workspace) objects() string {
	if w.history == nil {
		return w.host.Objects(w.job.Repo)
	}
	return filepath.Join(w.history.path(filesDir), "objects")
}

// holdHistory gives a node the objects that the job starts from. All of a repository's jobs there share them, and none can write to them.
func (w *workspace) holdHistory(ctx context.Context, cache Cache) (err error) {
	if !w.host.onNode() {
		return nil
	}
	if w.history, err = cache.hold(historyDir, "git"); err != nil {
		return err
	}
	if _, err := w.history.fillOnce(ctx, func() (seal, error) { return seal{}, nil }); err != nil {
		return err
	}
	return w.fetch(ctx, w.job.History)
}

// fetch has stock git fetch from origin whatever the history lacks.
func (w *workspace) fetch(ctx context.Context, wanted clone.Fetch) error {
	f := w.history
	if f == nil {
		return nil // the forge's own folder has everything
	}
	done, err := f.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	spec := sandbox.Spec{
		Workspace: f.path(filesDir), Toolchains: w.host.Mounts, Hide: w.host.Hide,
		Mounts: []sandbox.Mount{{Host: f.path(homeDir), Inside: clone.ObjectsPath}}, // it borrows nothing
		Ports:  map[uint16]sandbox.Service{lfsfilter.OriginPort: w.relay(lfsfilter.OriginPort)},
		Limits: sandbox.Limits{Disk: math.MaxInt64 >> 2}, // a run's limit is on its own files, and [Host.Trim] bounds these
	}
	err = w.gitIn(ctx, spec, clone.Request{Config: w.job.Clone.Config, Fetch: &wanted}, io.Discard, io.Discard)
	if err == nil || ctx.Err() != nil {
		return err
	}
	doom(f.dir)
	if disk.Trouble(err) {
		return err
	}
	return errors.New("the node could not fetch the repository: " + err.Error()) // no fault, which would blame the job's code
}
