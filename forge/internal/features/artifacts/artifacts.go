// Package artifacts handles the operations on the files that runs and checks keep.
package artifacts

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/runs"
	"github.com/dustin/go-humanize"
)

// Config is all that the feature can reach.
type Config struct {
	Run func(r *host.Repo, id string) (runs.Run, error)
	// Released maps the ID of each artifact that a release names to that release's tag.
	Released func(*host.Repo) (map[string]string, error)
}

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.ArtifactListOp, config.list, view.Table("ID NAME SIZE FROM CREATED", func(a api.Artifact) []string {
			from := "run " + a.Run
			if a.Run == "" {
				from = "check " + a.Check
			}
			return []string{a.ID, a.Name, humanize.IBytes(uint64(a.Size)), from, view.Time(a.Created)}
		})),
		ops.Handle(api.ArtifactGetOp, get, view.PrintBytes),
		ops.Handle(api.ArtifactDeleteOp, config.delete, func(w *command.Printer, a api.Artifact) { w.Line("Deleted the artifact %s.", a.Name) }),
	}}
}

func (config Config) list(ctx context.Context, c *host.Call, in api.ArtifactList) (_ []api.Artifact, err error) {
	var run runs.Run
	var place places.Place
	if in.Run != "" {
		if run, err = config.Run(c.Repo, in.Run); err != nil {
			return nil, err
		}
	}
	if in.Place != "" {
		if place, err = c.Repo.Places.Find(in.Place); err != nil {
			return nil, err
		}
	}
	found, damaged, err := c.Repo.Jailer.Artifacts.List(func(a artifact.Artifact) bool {
		checked := a.Execution != "" && slices.ContainsFunc(place.Checked.Results, func(r places.Result) bool { return r.Log == a.Execution })
		return a.Run == cmp.Or(run.ID, a.Run) && (place.ID == "" || a.Place == place.ID || checked)
	})
	if len(damaged) > 0 {
		notice.Warn(ctx, fault.New(fault.Conflict, "the records of these artifacts are damaged, so lists leave them out: %s", strings.Join(damaged, ", ")).
			Hint("restore bailey/artifacts from a backup, or wait for them to expire"))
	}
	return ops.Each(ops.PageOf(found, in.Page), view.Artifact), err
}

func get(ctx context.Context, c *host.Call, in api.InArtifact) (api.Raw, error) {
	a, content, err := c.Repo.Jailer.Artifacts.Open(in.ID)
	if err != nil {
		return api.Raw{}, err
	}
	defer content.Close()
	return view.Bytes(ctx, func(w io.Writer) error {
		hash := sha256.New()
		if _, err := io.Copy(w, io.TeeReader(content, hash)); err != nil {
			return err
		}
		if hex.EncodeToString(hash.Sum(nil)) != a.SHA256 {
			return fault.New(fault.Conflict, "the artifact %s is damaged on the forge's disk, so do not use these bytes", a.ID).Hint("make it again, or restore it from a backup")
		}
		return nil
	})
}

func (config Config) delete(_ context.Context, c *host.Call, in api.InArtifact) (api.Artifact, error) {
	store := c.Repo.Jailer.Artifacts
	a, err := store.Find(in.ID)
	if err != nil {
		return api.Artifact{}, err
	}
	released, err := config.Released(c.Repo)
	if err != nil {
		return api.Artifact{}, err
	}
	if tag := released[a.ID]; tag != "" {
		return api.Artifact{}, fault.New(fault.Conflict, "the release %s offers this artifact", tag).Hint("first run `release delete {repo} %s`", tag)
	}
	return view.Artifact(a), store.Remove(a.ID)
}
