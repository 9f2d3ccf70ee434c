// Package wait has the two selects that would otherwise be written out wherever something waits.
package wait

import (
	"context"
	"time"
)

// Sleep lasts for a length of time, or else returns the reason why ctx ended first.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Closed reports whether a channel on which nothing is ever sent has been closed.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
