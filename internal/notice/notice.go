// Package notice carries a warning from work that succeeds all the same to whoever asked for it.
//
// An answer that is cut, or that leaves out a damaged record, says so through [Warn]. Each interface
// collects the warnings of a request and shows them beside the answer, whose shape stays as it is.
package notice

import (
	"context"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
)

// maxWarnings keeps the warnings of one answer small enough for its headers.
const maxWarnings = 10

type key struct{}

// To returns a context whose warnings go to receive.
func To(ctx context.Context, receive func(error)) context.Context {
	return context.WithValue(ctx, key{}, receive)
}

// Warn does nothing if nobody listens. The warning should be a fault, with the step that gets the rest.
func Warn(ctx context.Context, warning error) {
	if receive, ok := ctx.Value(key{}).(func(error)); ok {
		receive(warning)
	}
}

// List is the different warnings of one request. It is safe for concurrent use.
type List struct {
	mu       sync.Mutex
	warnings []error
	overflow bool
}

// Collect returns a context whose warnings go into the list.
func Collect(ctx context.Context) (context.Context, *List) {
	l := new(List)
	return To(ctx, l.add), l
}

func (l *List) add(warning error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case slices.ContainsFunc(l.warnings, func(known error) bool { return known.Error() == warning.Error() }):
	case len(l.warnings) == maxWarnings:
		l.overflow = true
	default:
		l.warnings = append(l.warnings, warning)
	}
}

// All returns the warnings so far, oldest first.
func (l *List) All() []error {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := slices.Clone(l.warnings)
	if l.overflow {
		all = append(all, fault.New(fault.Limit, "there are more warnings than these %d", maxWarnings))
	}
	return all
}
