// Package purge handles `repo purge`, and erases what a purge leaves in the forge's caches and on its disk.
package purge

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/crypto/ssh"
)

// Config is all that the feature can reach.
type Config struct {
	Key         ssh.Signer // rewritten records are signed again, with this or with their actor's key
	SigningKeys accounts.SigningKeyStore
	Runs        func(*host.Repo) *runs.Manager
	Memory      func(*host.Repo) *memory.Store
	Log         *slog.Logger
}

// Service finishes the purges that were cut short.
type Service struct {
	Config
	locks host.State[locks]
}

// New has no effects. The host starts the service.
func New(config Config) *Service { return &Service{Config: config} }

// Feature is what the package adds to a forge.
func (svc *Service) Feature() ops.Feature {
	return ops.Feature{Ops: svc.purgeOps(), Service: host.Service{Open: svc.open}}
}

const maxRefsNamed = 10

func (svc *Service) purgeOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.RepoPurgeOp, svc.repoPurge, func(w *command.Printer, p api.Purged) {
			w.Line("Purged, as entry %d of the ledger. It rewrote %s.", p.Seq, nameRefs(p.Updates))
			w.Line("Clones, mirrors and backups keep their copies. A push of the old history is refused.")
		}),
	}
}

func (svc *Service) repoPurge(ctx context.Context, c *host.Call, in api.RepoPurge) (api.Purged, error) {
	target, err := svc.targetOf(ctx, c.Repo, in)
	if err != nil {
		return api.Purged{}, err
	}
	confirm := func(updates []refs.Update) error {
		if in.Yes {
			return nil
		}
		return fault.New(fault.Invalid, "this would rewrite %s, and cannot be undone", nameRefs(updates)).
			Hint("add --yes to go ahead; rewritten commits lose their authors' signatures, and git notes stay with the old hashes")
	}
	entry, err := svc.run(ctx, c, purge.Request{Target: target, Confirm: confirm})
	return api.Purged{Seq: entry.Seq, Updates: entry.Updates}, err
}

func (svc *Service) targetOf(ctx context.Context, repo *host.Repo, in api.RepoPurge) (purge.Target, error) {
	given := []string{strings.TrimSpace(in.Episode), strings.TrimSpace(in.Secret), strings.TrimSpace(in.Blob)}
	switch episode, secret, blob := given[0], given[1], given[2]; {
	case len(slices.DeleteFunc(given, func(s string) bool { return s == "" })) != 1:
		return purge.Target{}, fault.New(fault.Usage, "give one of --episode, --secret and --blob").Hint("for example, `repo purge %s --secret - < FILE`", repo.Name)
	case episode != "":
		return svc.Memory(repo).Erasure(ctx, episode)
	case secret != "":
		return purge.Target{Secret: secret}, nil
	default:
		id, _ := object.ParseID(blob) // no object has the ID that a mistake gives
		if kind, _, err := repo.Git.Stat(id); err != nil || kind != object.KindBlob {
			return purge.Target{}, fault.New(fault.NotFound, "the repository has no file with that hash").Hint("`git rev-parse REV:PATH` prints its 40 digits")
		}
		return purge.Target{Blob: id}, nil
	}
}

// nameRefs names what people push, and counts the rest.
func nameRefs(updates []refs.Update) string {
	var names []string
	for _, u := range updates {
		if !strings.HasPrefix(u.Ref, refs.Hidden) && len(names) < maxRefsNamed {
			names = append(names, u.Ref)
		}
	}
	count := english.Plural(len(updates), "ref", "")
	if names == nil {
		return count + " of the forge's records"
	}
	return count + ", among them " + strings.Join(names, ", ")
}
