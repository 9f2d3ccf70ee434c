package actors

import (
	"bytes"
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"golang.org/x/crypto/ssh"
)

func (svc *service) keyOps() []ops.Op {
	printKeys := view.Table("FINGERPRINT TYPE ADDED COMMENT", func(k api.Key) []string {
		return []string{k.Fingerprint, k.Type, view.Time(k.Added), k.Comment}
	})
	return []ops.Op{
		ops.Handle(api.KeyAddOp, svc.keyAdd, func(w *command.Printer, k api.Key) { w.Line("Added %s.", k.Fingerprint) }),
		ops.Handle(api.KeyListOp, svc.keyList, printKeys),
		ops.Handle(api.KeyRemoveOp, svc.keyRemove, printKeys),
		ops.Handle(api.ForgeKeyOp, svc.forgeKey, func(w *command.Printer, k api.Key) { w.Line("%s", k.Key) }),
	}
}

func (svc *service) keyAdd(ctx context.Context, _ *host.Call, in api.KeyAdd) (api.Key, error) {
	key, err := accounts.ParseKey([]byte(in.Key))
	if err != nil {
		return api.Key{}, err
	}
	return keyOf(key), svc.Actors.AddKey(ctx, in.Name, key)
}

func (svc *service) keyList(ctx context.Context, _ *host.Call, in api.OfActor) ([]api.Key, error) {
	keys, err := svc.Actors.Keys(ctx, in.Name)
	return ops.Each(keys, keyOf), err
}

func (svc *service) keyRemove(ctx context.Context, c *host.Call, in api.KeyRemove) ([]api.Key, error) {
	if !in.Last && strings.EqualFold(in.Name, c.Account.Name) {
		if err := svc.checkNotLastKey(ctx, c, in.Fingerprint); err != nil {
			return nil, err
		}
	}
	if err := svc.Actors.RemoveKey(ctx, in.Name, in.Fingerprint); err != nil {
		return nil, err
	}
	c.Recheck(ctx)
	return svc.keyList(ctx, c, in.OfActor)
}

// checkNotLastKey keeps callers from shutting themselves out by mistake.
func (svc *service) checkNotLastKey(ctx context.Context, c *host.Call, fingerprint string) error {
	keys, err := svc.Actors.Keys(ctx, c.Account.Name)
	if err != nil {
		return err
	}
	if len(keys) != 1 || strings.TrimPrefix(keys[0].Fingerprint, "SHA256:") != strings.TrimPrefix(strings.TrimSpace(fingerprint), "SHA256:") {
		return nil
	}
	return fault.New(fault.Conflict, "this is the last key that you can sign in with").
		Hint("first add another with `key add %s --key KEY`; if this one must go now, add --last", c.Account.Name)
}

func (svc *service) forgeKey(_ context.Context, _ *host.Call, _ api.None) (api.Key, error) {
	return keyOf(accounts.Key{Public: svc.ForgeKey()}), nil
}

func keyOf(k accounts.Key) api.Key {
	return api.Key{Fingerprint: ssh.FingerprintSHA256(k.Public), Type: k.Public.Type(),
		Key: string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(k.Public))), Comment: k.Comment, Added: k.Added}
}
