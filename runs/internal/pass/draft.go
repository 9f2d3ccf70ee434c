package pass

import "github.com/bailey-forge/bailey/runs/internal/gateway"

// Draft is the reply that the run's model is writing, and a channel that is closed when that changes.
// Both are zero without a gateway. The chain must be locked.
func (p *Pass) Draft() (gateway.Draft, <-chan struct{}) {
	if p.gateway == nil {
		return gateway.Draft{}, nil
	}
	return p.gateway.Draft()
}
