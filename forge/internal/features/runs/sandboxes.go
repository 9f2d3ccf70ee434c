package runs

import (
	"context"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
)

// sandboxes lends a repository's Manager to its checks, which the host makes before the Manager is open.
type sandboxes struct {
	manager **runs.Manager
	runner  *runs.Runner
}

func (s sandboxes) Check(ctx context.Context, request checks.Request) (checks.Outcome, error) {
	return (*s.manager).Check(ctx, request)
}

func (s sandboxes) WhyWaiting() string { return s.runner.WhyWaiting() }

func (s sandboxes) CheckSlots() int { return (*s.manager).CheckSlots() }

func (s sandboxes) AcquireCheck(ctx context.Context, id, owner string, queued bool) (held context.Context, release func(), err error) {
	return (*s.manager).AcquireCheck(ctx, id, owner, queued)
}

func (s sandboxes) PinImages(ctx context.Context, at *refs.Snapshot) ([]places.Image, error) {
	return (*s.manager).PinImages(ctx, at)
}
