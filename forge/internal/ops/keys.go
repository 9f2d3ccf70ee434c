package ops

import (
	"bytes"
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"golang.org/x/crypto/ssh"
)

func keyOps() []op {
	printKeys := table("FINGERPRINT TYPE ADDED COMMENT", func(k api.Key) []string {
		return []string{k.Fingerprint, k.Type, when(k.Added), k.Comment}
	})
	return []op{
		Handle(api.KeyAddOp, Call.keyAdd, func(w *command.Printer, k api.Key) { w.Line("Added %s.", k.Fingerprint) }),
		Handle(api.KeyListOp, Call.keyList, printKeys),
		Handle(api.KeyRemoveOp, Call.keyRemove, printKeys),
		Handle(api.ForgeKeyOp, Call.forgeKey, func(w *command.Printer, k api.Key) { w.Line("%s", k.Key) }),
	}
}

func (c Call) keyAdd(ctx context.Context, in api.KeyAdd) (api.Key, error) {
	key, err := accounts.ParseKey([]byte(in.Key))
	if err != nil {
		return api.Key{}, err
	}
	return keyOf(key), c.Accounts.Actors.AddKey(ctx, in.Name, key)
}

func (c Call) keyList(ctx context.Context, in api.OfActor) ([]api.Key, error) {
	keys, err := c.Accounts.Actors.Keys(ctx, in.Name)
	return each(keys, keyOf), err
}

func (c Call) keyRemove(ctx context.Context, in api.KeyRemove) ([]api.Key, error) {
	if !in.Last && strings.EqualFold(in.Name, c.Account.Name) {
		if err := c.checkNotLastKey(ctx, in.Fingerprint); err != nil {
			return nil, err
		}
	}
	if err := c.Accounts.Actors.RemoveKey(ctx, in.Name, in.Fingerprint); err != nil {
		return nil, err
	}
	c.Recheck(ctx)
	return c.keyList(ctx, in.OfActor)
}

// checkNotLastKey keeps callers from shutting themselves out by mistake.
func (c Call) checkNotLastKey(ctx context.Context, fingerprint string) error {
	keys, err := c.Accounts.Actors.Keys(ctx, c.Account.Name)
	if err != nil {
		return err
	}
	if len(keys) != 1 || strings.TrimPrefix(keys[0].Fingerprint, "SHA256:") != strings.TrimPrefix(strings.TrimSpace(fingerprint), "SHA256:") {
		return nil
	}
	return fault.New(fault.Conflict, "this is the last key that you can sign in with").
		Hint("first add another with `key add %s --key KEY`; if this one must go now, add --last", c.Account.Name)
}

func (c Call) forgeKey(context.Context, api.None) (api.Key, error) {
	return keyOf(accounts.Key{Public: c.Config.Key.PublicKey()}), nil
}

func keyOf(k accounts.Key) api.Key {
	return api.Key{Fingerprint: ssh.FingerprintSHA256(k.Public), Type: k.Public.Type(),
		Key: string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(k.Public))), Comment: k.Comment, Added: k.Added}
}
