// Package notice carries a warning from work that succeeds all the same to the command that started it.
package notice

import "context"

type key struct{}

// To returns a context whose warnings go to hear.
func To(ctx context.Context, hear func(error)) context.Context {
	return context.WithValue(ctx, key{}, hear)
}

// Warn does nothing if nobody listens.
func Warn(ctx context.Context, warning error) {
	if hear, ok := ctx.Value(key{}).(func(error)); ok {
		hear(warning)
	}
}
