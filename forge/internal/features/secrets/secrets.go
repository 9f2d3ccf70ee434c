// Package secrets handles the operations on a repository's secrets, and unseals them when it opens.
package secrets

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/refs"
)

// Config is all that the feature can reach.
type Config struct {
	Secrets accounts.SecretStore
	Vault   *vault.Vault
}

type service struct {
	Config
	changing host.State[sync.Mutex] // keeps a repository's secrets in memory in step with the accounts
}

// Feature is what the package adds to a forge. It must come before every service that writes to a repository.
func Feature(config Config) ops.Feature {
	svc := &service{Config: config}
	printSecrets := view.Table("NAME FOR HOSTS HEADER SET BY", func(s api.Secret) []string {
		return []string{s.Name, strings.Join(s.For, ","), strings.Join(s.Hosts, ","), s.Header, view.Time(s.SetAt), s.SetBy}
	})
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.SecretSetOp, svc.set, func(w *command.Printer, s api.Secret) {
			w.Line("Set the secret %s for %s.", s.Name, strings.Join(s.For, ", "))
			w.Line("%s", s.Exposure)
		}),
		ops.Handle(api.SecretListOp, svc.list, printSecrets),
		ops.Handle(api.SecretRemoveOp, svc.remove, printSecrets),
	}, Service: host.Service{Open: func(r *host.Repo) error { return svc.load(context.Background(), r) }}}
}

// load gives the repository its secrets, even if the caller has gone. One that cannot be unsealed fails only the work that needs it.
func (svc *service) load(ctx context.Context, r *host.Repo) error {
	stored, err := svc.Secrets.Secrets(context.WithoutCancel(ctx), r.Dir)
	if err != nil {
		return err
	}
	all := ops.Each(stored, func(s accounts.RepoSecret) secret.Secret {
		opened := secret.Secret{Name: s.Name, Uses: usesOf(strings.Fields(s.Uses)), Hosts: strings.Fields(s.Hosts), Header: s.Header, Revision: s.Revision}
		opened.Value, opened.Fault = svc.Vault.Open(s.Label(), s.Sealed)
		return opened
	})
	r.Jailer.Secrets.Replace(all, func(ctx context.Context, detail string) error {
		return svc.Secrets.AuditUse(ctx, r.Listed().Name, detail)
	})
	r.Checks.Reconsider() // results with other secrets no longer count
	r.Queue.Reconsider()
	return nil
}

func usesOf(words []string) []secret.Use {
	return ops.Each(words, func(word string) secret.Use { return secret.Use(strings.ToLower(word)) })
}

func describe(s accounts.RepoSecret) api.Secret {
	uses, hosts := strings.Fields(s.Uses), strings.Fields(s.Hosts)
	return api.Secret{Name: s.Name, For: uses, Hosts: hosts, Header: s.Header, SetBy: s.SetBy, SetAt: s.SetAt, Exposure: exposure(usesOf(uses), hosts)}
}

func (svc *service) list(ctx context.Context, c *host.Call, _ api.InRepo) ([]api.Secret, error) {
	all, err := svc.Secrets.Secrets(ctx, c.Repo.Dir)
	return ops.Each(all, describe), err
}

func (svc *service) set(ctx context.Context, c *host.Call, in api.SecretSet) (out api.Secret, err error) {
	s, err := secret.Secret{Name: in.Name, Value: in.Value, Uses: usesOf(in.For), Hosts: in.Hosts, Header: in.Header}.Clean()
	if err != nil {
		return out, err
	}
	if jailer.Mask(s.Name) != s.Name {
		return out, fault.New(fault.Invalid, "the name looks like a credential, and names are shown").Hint("give the value with --value")
	}
	r := c.Repo
	changing := svc.changing.Of(r)
	changing.Lock()
	defer changing.Unlock()
	if names := r.Jailer.Secrets.List().Names(); len(names) >= secret.MaxCount && !slices.Contains(names, s.Name) {
		return out, fault.New(fault.Limit, "%s has %d secrets, which is the limit", r.Name, secret.MaxCount).Hint("remove one with `secret remove`")
	}
	uses := ops.Each(s.Uses, func(use secret.Use) string { return string(use) })
	stored := accounts.RepoSecret{Dir: r.Dir, Name: s.Name, Uses: strings.Join(uses, " "), Hosts: strings.Join(s.Hosts, " "), Header: s.Header,
		Revision: refs.NewID(), SetBy: c.Account.Name, SetAt: time.Now().UTC()}
	if stored.Sealed, err = svc.Vault.Seal(stored.Label(), s.Value); err != nil {
		return out, err
	}
	if err := svc.Secrets.SetSecret(ctx, r.Name, stored); err != nil {
		return out, err
	}
	warnOfClosedHosts(ctx, r, s)
	return describe(stored), svc.load(ctx, r)
}

func (svc *service) remove(ctx context.Context, c *host.Call, in api.InSecret) ([]api.Secret, error) {
	changing := svc.changing.Of(c.Repo)
	changing.Lock()
	defer changing.Unlock()
	if err := svc.Secrets.RemoveSecret(ctx, c.Repo.Listed(), in.Name); err != nil {
		return nil, err
	}
	if err := svc.load(ctx, c.Repo); err != nil {
		return nil, err
	}
	return svc.list(ctx, c, in.InRepo)
}
