package worker

import "context"

// Placement is a worker on a node that is waiting for one job.
type Placement struct {
	Worker
	Node  string
	Cache string // what the node calls the job's repository, until its copies must go
	// DiskFull is called when the job finds the node's disk full, so that its next try can go elsewhere.
	DiskFull func()
}

type placementKey struct{}

// Placed returns the context of a slot that comes with a worker.
func Placed(ctx context.Context, p Placement) context.Context {
	return context.WithValue(ctx, placementKey{}, p)
}

// PlacementOf is zero for a slot on the forge's own machine.
func PlacementOf(ctx context.Context) Placement {
	p, _ := ctx.Value(placementKey{}).(Placement)
	return p
}
