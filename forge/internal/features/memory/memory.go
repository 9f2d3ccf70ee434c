// Package memory handles the operations on episodes, search and the index.
package memory

import (
	"log/slog"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Config is all that the feature can reach.
type Config struct {
	Forge refs.Signer
	Busy  func() bool // whether indexing should give way to calls
	// Transcript finds the conversation that is attached to a Place for one of its commits.
	Transcript func(r *host.Repo, placeID string, commit object.ID) (id string, err error)
	RunFile    func(c *host.Call, path string) ([]byte, error) // reads the workspace of the run that calls
	Log        *slog.Logger
}

// Service keeps each open repository's memory.
type Service struct {
	Config
	stores host.State[*memory.Store]
}

// New has no effects. The host starts the service.
func New(config Config) *Service { return &Service{Config: config} }

// Feature is what the package adds to a forge.
func (svc *Service) Feature() ops.Feature {
	return ops.Feature{Ops: svc.memoryOps(), Service: host.Service{Open: svc.open}}
}

// Of returns the memory of an open repository.
func (svc *Service) Of(r *host.Repo) *memory.Store { return *svc.stores.Of(r) }

func (svc *Service) open(r *host.Repo) error {
	store := memory.Open(memory.Config{Repo: r.Git, Jailer: r.Jailer, Places: r.Places, Forge: svc.Forge, Log: svc.Log.With("repo", r.Name), Busy: svc.Busy})
	*svc.stores.Of(r) = store
	r.OnClose(store.Close) // not OnStop, since a purge drops the index while the services are stopped
	return nil
}
