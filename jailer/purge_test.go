package jailer_test

import (
	"context"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/refs"
)

func init() {
	jailer.PurgeSecret = func(ctx context.Context, jail *jailer.Jailer, secret string) (refs.Entry, error) {
		return purge.Run(ctx, jail, purge.Request{Target: purge.Target{Secret: secret}, Forge: jailer.ForgeKey, By: refs.Actor{Name: "admin"}, Confirm: func([]refs.Update) error { return nil }})
	}
}
